#include "cli/cluster/rows.hpp"

#include "cli/cluster/dispatcher.hpp"
#include "cli/cluster/task.hpp"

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

Outcome outcome_of(const Job& job, const Dispatcher::Reply& reply) {
  if (!reply.failure.empty()) return failure(job, reply.failure);
  const Message row = Message::parse(reply.output);
  return {.row = {.answer = row.at("answer"),
                  .seconds = row.at("seconds"),
                  .method = row.at("method"),
                  .message = row.at("message")},
          .json = row.at("json"),
          .internal_error = row.at("internal_error")};
}

}  // namespace

void run_on_cluster(const BatchRequest& request, std::span<const Job> jobs,
                    std::span<const std::size_t> wanted, const std::function<bool()>& keep_waiting,
                    const std::function<void(std::size_t, Outcome)>& finish) {
  Dispatcher dispatcher(request.dispatcher);
  std::map<std::size_t, std::string> running;  // With their fingerprints.
  const auto collect = [&](int milliseconds) {
    while (const auto reply = dispatcher.receive(std::exchange(milliseconds, 0))) {
      Outcome outcome = outcome_of(jobs[reply->id], *reply);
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
    } else if (auto outcome = run_job(job, [&] { return collect(0); })) {
      // Its files cannot be read, so it ran here, to fail with its usual message.
      finish(place, std::move(*outcome));
    }
    if (!collect(0)) return;
  }
  while (!running.empty()) {
    if (!collect(100)) return;
  }
}

Message work_on_row(const Message& task, const std::filesystem::path& root) {
  const Message& row = task.at("row");
  const Job job = prepare_job({.network = row.at("network"),
                               .specification = row.at("specification"),
                               .options = row.at("options")},
                              {.table = row.at("table"),
                               .goal_terminal = row.at("goal_terminal"),
                               .stall_is_unsafe = row.at("stall_is_unsafe"),
                               .root = root},
                              settings_of(task));
  check_arrival(task, job);
  const Outcome outcome = *run_job(job, [] { return true; });
  return {{"answer", outcome.row.answer}, {"seconds", outcome.row.seconds},
          {"method", outcome.row.method}, {"message", outcome.row.message},
          {"json", outcome.json},         {"internal_error", outcome.internal_error}};
}

}  // namespace provenn
