#include "provenn/batch.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "api/answer.hpp"
#include "api/batch/journal.hpp"
#include "api/batch/process.hpp"
#include "api/cluster/task.hpp"
#include "formats/fail.hpp"
#include "formats/output_path.hpp"
#include "formats/results_table.hpp"
#include "formats/spelling.hpp"
#include "provenn/option_table.hpp"

namespace provenn {
namespace {

using Expectations = std::map<std::string, Instance>;

std::string check_of(const RowOutcome& outcome, const Instance& wanted) {
  const ResultRow& row = outcome.row;
  if (wanted.expected == "unknown") return "";
  if (wanted.expected == "error") {
    const bool says_why =
        lower_case(row.message).find(lower_case(wanted.must_mention)) != std::string::npos;
    return row.answer == "error" && says_why && !outcome.internal_error ? "right" : "wrong";
  }
  if (row.answer == "unknown" || row.answer == "timed-out" || row.answer == "error")
    return "unsolved";
  const bool is_empty_pass = is_vacuous(row) && !wanted.allows_vacuous;
  return row.answer == wanted.expected && !is_empty_pass ? "right" : "wrong";
}

Expectations expectations_for(const std::vector<Job>& jobs, const BatchRequest& request,
                              Context& context) {
  if (request.expected.empty()) return {};
  Expectations expected = read_expected(request.expected, context);
  const auto is_listed = [&](const Job& job) { return expected.contains(job.instance.key()); };
  if (std::ranges::none_of(jobs, is_listed)) {
    fail("{}: it lists no row of {}; the two must give the same paths", request.expected,
         request.table);
  }
  return expected;
}

void complete(RowOutcome& outcome, std::size_t number, const Job& job,
              const Expectations& expected) {
  ResultRow& row = outcome.row;
  row.row = number;
  row.network = job.instance.network;
  row.specification = job.instance.specification;
  row.options = job.instance.options_text();
  const auto listed = expected.find(job.instance.key());
  const Instance& wanted = listed == expected.end() ? job.instance : listed->second;
  row.expected = wanted.expected;
  row.check = wanted.expected.empty() ? "" : check_of(outcome, wanted);
}

void run_here(const BatchRequest& request, std::span<const Job> jobs,
              std::span<const std::size_t> wanted, const std::function<bool()>& keep_waiting,
              const std::function<void(std::size_t, RowOutcome)>& finish) {
  for (const std::size_t place : wanted) {
    // The fingerprint is taken first, so that a file that changes during the run makes the row
    // stale.
    const std::string facts = request.results.empty() ? "" : sources_of(jobs[place]).fingerprint;
    auto outcome = run_job(jobs[place], keep_waiting);
    if (!outcome) return;
    outcome->row.fingerprint = facts;
    finish(place, std::move(*outcome));
  }
}

}  // namespace

struct BatchRun::State {
  BatchRequest request;
  const std::atomic<bool>* interrupt;
  std::vector<Job> jobs{};
  Expectations expected{};
  std::optional<Journal> journal{};
  std::vector<std::string> warnings{};
};

BatchRun::BatchRun(const BatchRequest& request, const Options& options)
    : state_(new State{request, options.interrupt}) {
  if (!options.proof.empty()) fail("a batch writes no proof");
  if (request.restart && request.results.empty()) fail("--restart requires --results");
  guard_output({Output::Kind::results, request.results});
  Options of_rows = options;
  of_rows.on_progress = nullptr;
  of_rows.interrupt = nullptr;
  validate(batch_option_table(of_rows));

  // The limits are for the rows, but a table that is a stalled pipe must not outlast them either.
  constexpr double least_seconds = 1;
  Options of_reading;
  of_reading.timeout = std::max(options.timeout, least_seconds);
  of_reading.interrupt = options.interrupt;
  within_limits(of_reading, [&](Context& context) {
    std::vector<Job>& jobs = state_->jobs;
    for (const Instance& instance : read_instances(request.table, context)) {
      jobs.push_back(prepare_job(instance, request, of_rows));
    }
    state_->expected = expectations_for(jobs, request, context);
    if (!request.results.empty()) {
      state_->journal.emplace(request.results, jobs, request.restart, context);
    }
    state_->warnings = context.warnings();
  });
}

BatchRun::~BatchRun() = default;

const std::vector<std::string>& BatchRun::warnings() const { return state_->warnings; }

BatchSummary BatchRun::run(const std::function<void(const RowOutcome&)>& on_row,
                           const std::function<void(const BatchSummary&)>& on_wait,
                           Dispatcher* cluster) {
  const std::vector<Job>& jobs = state_->jobs;
  std::optional<Journal>& journal = state_->journal;
  BatchSummary summary{.all_rows = jobs.size()};
  const auto keep_waiting = [&] {
    if (journal) journal->save_now_and_then();
    if (on_wait) on_wait(summary);
    return state_->interrupt == nullptr || !*state_->interrupt;
  };

  // On a cluster, rows end in any order. Each is recorded at once, and passed on in its turn.
  std::map<std::size_t, RowOutcome> waiting;
  std::size_t next = 0;
  const auto finish = [&](std::size_t place, RowOutcome outcome) {
    complete(outcome, place + 1, jobs[place], state_->expected);
    summary.rows.push_back(outcome.row);
    summary.has_internal_error |= outcome.internal_error;
    if (journal) journal->record(outcome.row);
    if (on_row) waiting.emplace(place, std::move(outcome));
    for (; waiting.contains(next); ++next) on_row(waiting.extract(next).mapped());
  };

  std::vector<std::size_t> wanted;
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    if (const auto earlier = journal ? journal->earlier(place + 1) : std::nullopt) {
      ++summary.reused;
      finish(place, recall(jobs[place], *earlier));
    } else {
      wanted.push_back(place);
    }
  }
  if (cluster == nullptr) {
    run_here(state_->request, jobs, wanted, keep_waiting, finish);
  } else {
    run_on_cluster(*cluster, state_->request, jobs, wanted, keep_waiting, finish);
  }
  if (journal) journal->save();
  for (const auto& [place, outcome] : waiting) on_row(outcome);
  return summary;
}

std::string result_csv_header() { return results_header(); }
std::string to_csv(const ResultRow& row) { return results_line(row); }

}  // namespace provenn
