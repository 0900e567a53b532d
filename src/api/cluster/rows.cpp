#include <utility>

#include "api/batch/process.hpp"
#include "api/cluster/task.hpp"

namespace provenn {
namespace {

Message row_task(const BatchRequest& request, const Job& job, const std::string& fingerprint) {
  Message task = task_for(job, fingerprint);
  task["row"] = {{"table", request.table},
                 {"goal_terminal", request.goal_terminal},
                 {"stall_is_unsafe", request.stall_is_unsafe},
                 {"network", job.instance.network},
                 {"specification", job.instance.specification},
                 {"options", job.instance.options}};
  return task;
}

}  // namespace

void run_on_cluster(Dispatcher& dispatcher, const BatchRequest& request, std::span<const Job> jobs,
                    std::span<const std::size_t> wanted, const std::function<bool()>& keep_waiting,
                    const std::function<void(std::size_t, RowOutcome)>& finish) {
  std::map<std::size_t, std::string> running;  // The fingerprint of each row that is under way.
  const auto collect = [&](std::chrono::milliseconds wait) {
    while (const auto reply = dispatcher.receive(std::exchange(wait, {}))) {
      if (!running.contains(reply->id)) continue;
      RowOutcome outcome = reply->failure.empty() ? decode_outcome(Message::parse(reply->output))
                                                  : failure(jobs[reply->id], reply->failure);
      if (!request.results.empty()) outcome.row.fingerprint = running.at(reply->id);
      running.erase(reply->id);
      finish(reply->id, std::move(outcome));
    }
    return keep_waiting() && !dispatcher.lost();
  };

  for (const std::size_t place : wanted) {
    const Job& job = jobs[place];
    if (const Sources sources = sources_of(job); !sources.fingerprint.empty()) {
      dispatcher.start(place, line_of(row_task(request, job, sources.fingerprint)), sources.files);
      running.emplace(place, sources.fingerprint);
    } else if (auto outcome = run_job(job, [&] { return collect({}); })) {
      // Its files cannot be read, so it ran here, to fail with its usual message.
      finish(place, std::move(*outcome));
    }
    if (!collect({})) return;
  }
  while (!running.empty()) {
    if (!collect(std::chrono::milliseconds(100))) return;
  }
}

std::string work_on_row(const Message& task, const std::filesystem::path& root) {
  const Message& row = task.at("row");
  const Job job = prepare_job({.network = row.at("network"),
                               .specification = row.at("specification"),
                               .options = row.at("options")},
                              {.table = row.at("table"),
                               .nnet_scaling = task.at("nnet_scaling"),
                               .goal_terminal = row.at("goal_terminal"),
                               .stall_is_unsafe = row.at("stall_is_unsafe")},
                              options_of(task), root);
  check_arrival(task, job);
  return line_of(encode_outcome(*run_job(job, [] { return true; })));
}

}  // namespace provenn
