#include "cli/cluster/task.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "cli/terminal.hpp"

namespace provenn {
namespace {

/// Does the task on stdin, in a folder that stands for the sender's working folder.
class WorkCommand final : public Command {
 public:
  Usage usage() override {
    return {.operands = {{"ROOT", &root_, "FOLDER", "What stands for the sender's root folder"}},
            .required_operands = 1,
            .footer = "Only provenn-cluster uses this command."};
  }

  ExitStatus run() override {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // A worker that is killed must leave no search behind.
    const Message task = Message::parse(std::cin, nullptr, false);
    if (!task.is_object()) throw InputError("stdin has no task of provenn-cluster");
    if (const std::string sender = task.value("version", ""); sender != version()) {
      throw InputError(fmt::format("a worker has ProveNN {}, and not {}", version(), sender));
    }
    print_answer(
        line_of(task.contains("row") ? work_on_row(task, root_) : work_on_part(task, root_)));
    return ExitStatus::answered;
  }

 private:
  std::string root_;
};

}  // namespace

std::string line_of(const Message& message) {
  return message.dump(-1, ' ', false, Message::error_handler_t::replace) + '\n';
}

Message task_for(const Job& job, const std::string& fingerprint) {
  Message task{{"version", version()},
               {"fingerprint", fingerprint},
               {"nnet_scaling", job.settings.nnet.on},
               {"no_nnet_scaling", job.settings.nnet.off},
               {"json", job.settings.json}};
  Options options = job.settings.options;
  for (const Option& option : network_option_table(options)) {
    task["options"][std::string(option.name)] = option.show();
  }
  return task;
}

Settings settings_of(const Message& task) {
  Settings settings{.nnet = {task.at("nnet_scaling"), task.at("no_nnet_scaling")},
                    .json = task.at("json")};
  for (Option& option : network_option_table(settings.options)) {
    option.choices = {};  // A row may ask for a system's or a policy's method.
    option.set(task.at("options").at(std::string(option.name)).get<std::string>());
  }
  return settings;
}

void check_arrival(const Message& task, const Job& job) {
  if (fingerprint(job) == task.at("fingerprint").get<std::string>()) return;
  throw InputError(
      "the files on the worker are not those of the question: one has changed since the start, or "
      "names another by an absolute path");
}

std::unique_ptr<Command> work_command() { return std::make_unique<WorkCommand>(); }

}  // namespace provenn
