#include "api/cluster/task.hpp"

#include "formats/fail.hpp"
#include "provenn/cluster.hpp"
#include "provenn/option_table.hpp"

namespace provenn {

std::string line_of(const Message& message) {
  return message.dump(-1, ' ', false, Message::error_handler_t::replace) + '\n';
}

Message task_for(const Job& job, const std::string& fingerprint) {
  Message task{
      {"version", version()}, {"fingerprint", fingerprint}, {"nnet_scaling", job.nnet_scaling}};
  Options options = job.options;
  for (const Option& option : network_option_table(options)) {
    task["options"][std::string(option.name)] = option.show();
  }
  return task;
}

Options options_of(const Message& task) {
  Options options;
  for (const Option& option : batch_option_table(options)) {
    option.set(task.at("options").at(std::string(option.name)).get<std::string>());
  }
  return options;
}

void check_arrival(const Message& task, const Job& job) {
  if (sources_of(job).fingerprint == task.at("fingerprint").get<std::string>()) return;
  fail(
      "the files on the worker are not those of the question: one has changed since the start, or "
      "names another by an absolute path");
}

std::string work_on_task(const std::string& task, const std::filesystem::path& root) {
  const Message read = Message::parse(task, nullptr, false);
  if (!read.is_object()) fail("this is no task of a cluster");
  if (const std::string sender = read.value("version", ""); sender != version()) {
    fail("a worker has ProveNN {}, and not {}", version(), sender);
  }
  return read.contains("row") ? work_on_row(read, root) : work_on_part(read, root);
}

}  // namespace provenn
