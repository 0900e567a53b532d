#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/batch_job.hpp"
#include "cli/batch_journal.hpp"
#include "cli/cluster/rows.hpp"
#include "cli/commands.hpp"
#include "cli/interrupt.hpp"
#include "cli/report_file.hpp"
#include "cli/terminal.hpp"
#include "formats/spelling.hpp"
#include "report/html/overviews.hpp"

namespace provenn {
namespace {

using Expectations = std::map<std::string, Instance>;

std::string check_of(const Outcome& outcome, const Instance& wanted) {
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

/// Counts of the rows so far.
class Tally {
 public:
  void add(const Outcome& outcome, bool reused) {
    const ResultRow& row = outcome.row;
    rows_.push_back(row);
    ++answers_[row.answer];
    ++checks_[row.check];
    reused_ += reused ? 1 : 0;
    seconds_ += row.seconds;
    if (row.check == "wrong" || row.check == "unsolved") worsen(ExitStatus::unexpected);
    if (row.answer == "error" && row.expected != "error") worsen(ExitStatus::bad_input);
    if (outcome.internal_error) worsen(ExitStatus::internal_error);
  }

  std::size_t rows() const { return rows_.size(); }
  const std::vector<ResultRow>& results() const { return rows_; }
  ExitStatus status() const { return status_; }

  std::string answers() const {
    std::vector<std::string> parts;
    parts.reserve(answers_.size());
    for (const auto& [answer, count] : answers_)
      parts.push_back(fmt::format("{} {}", count, answer));
    return parts.empty() ? "no answers" : fmt::format("{}", fmt::join(parts, ", "));
  }

  void tell_summary(std::size_t all_rows, const BatchRequest& request) {
    tell(fmt::format("{} of {} rows in {:.2f} s: {}.", rows(), all_rows, seconds_, answers()));
    if (reused_ > 0) tell(fmt::format("{} reused from {}.", reused_, request.results));
    if (request.expected.empty() && checks_[""] == rows()) return;
    tell(fmt::format("Against {}: {} right, {} wrong, {} unsolved, {} with no expected answer.",
                     request.expected.empty() ? request.table : request.expected, checks_["right"],
                     checks_["wrong"], checks_["unsolved"], checks_[""]));
  }

 private:
  void worsen(ExitStatus status) { status_ = std::max(status_, status); }

  std::vector<ResultRow> rows_;
  std::size_t reused_ = 0;
  double seconds_ = 0;
  std::map<std::string, std::size_t> answers_;
  std::map<std::string, std::size_t> checks_;
  ExitStatus status_ = ExitStatus::answered;
};

Expectations expectations_for(const std::vector<Job>& jobs, const BatchRequest& request,
                              Context& context) {
  if (request.expected.empty()) return {};
  Expectations expected = read_expected(request.expected, context);
  const auto is_listed = [&](const Job& job) { return expected.contains(job.instance.key()); };
  if (std::ranges::none_of(jobs, is_listed)) {
    throw InputError(fmt::format("{}: it lists no row of {}; the two must give the same paths",
                                 request.expected, request.table));
  }
  return expected;
}

void complete(Outcome& outcome, std::size_t number, const Job& job, const Expectations& expected) {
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

void print_row(const Outcome& outcome, const Settings& settings) {
  const ResultRow& row = outcome.row;
  print_answer(settings.json ? outcome.json : results_line(row));
  const bool notable = row.check == "wrong" || (row.answer == "error" && row.check != "right");
  if (!notable && !settings.verbose) return;
  tell(fmt::format("row {}: {}{}{}", row.row, row.answer,
                   row.check == "wrong" ? " is wrong, expected " + row.expected : "",
                   row.message.empty() ? "" : ": " + row.message));
}

void run_here(const BatchRequest& request, std::span<const Job> jobs,
              std::span<const std::size_t> wanted, const std::function<bool()>& keep_waiting,
              const std::function<void(std::size_t, Outcome)>& finish) {
  for (const std::size_t place : wanted) {
    // Taken first, so that a file that changes during the run makes the row stale.
    const std::string facts = request.results.empty() ? "" : fingerprint(jobs[place]);
    auto outcome = run_job(jobs[place], keep_waiting);
    if (!outcome) return;
    outcome->row.fingerprint = facts;
    finish(place, std::move(*outcome));
  }
}

ExitStatus run_batch(const BatchRequest& request, const Settings& settings) {
  const ReportFile report(settings, request.table, {Output::Kind::results, request.results});
  // The limits are for the rows, but a table that is a stalled pipe must not outlast them either.
  constexpr double least_seconds = 1;
  Options limits;
  limits.timeout = std::max(settings.options.timeout, least_seconds);
  Context context(limits);
  std::vector<Job> jobs;
  for (const Instance& instance : read_instances(request.table, context)) {
    jobs.push_back(prepare_job(instance, request, settings));
  }
  const Expectations expected = expectations_for(jobs, request, context);
  for (const std::string& warning : context.warnings()) {
    if (!settings.quiet) tell("warning: " + warning);
  }
  std::optional<Journal> journal;
  if (!request.results.empty()) journal.emplace(request.results, jobs, request.restart);

  const std::atomic<bool>& interrupted = catch_interrupts();
  StatusLine status(!settings.quiet);
  Tally tally;
  const auto keep_waiting = [&] {
    if (journal) journal->save_now_and_then();
    status.show(static_cast<double>(tally.rows()) / static_cast<double>(jobs.size()),
                fmt::format("{}/{}, {:.0f} s: {}", tally.rows(), jobs.size(), context.seconds(),
                            tally.answers()));
    return !interrupted;
  };

  // On a cluster, rows end in any order. Each is kept at once, and printed in its turn.
  std::map<std::size_t, Outcome> unprinted;
  std::size_t printed = 0;
  const auto finish = [&](std::size_t place, Outcome outcome) {
    complete(outcome, place + 1, jobs[place], expected);
    tally.add(outcome, journal && journal->earlier(place + 1));
    if (journal) journal->record(outcome.row);
    unprinted.emplace(place, std::move(outcome));
    status.clear();
    for (; unprinted.contains(printed); ++printed) {
      print_row(unprinted.extract(printed).mapped(), settings);
    }
  };

  if (!settings.json) print_answer(results_header());
  std::vector<std::size_t> wanted;
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    if (const auto earlier = journal ? journal->earlier(place + 1) : std::nullopt) {
      finish(place, recall(jobs[place], *earlier));
    } else {
      wanted.push_back(place);
    }
  }
  const auto run = request.dispatcher == 0 ? run_here : run_on_cluster;
  run(request, jobs, wanted, keep_waiting, finish);
  status.clear();
  if (journal) journal->save();
  for (const auto& [place, outcome] : unprinted) print_row(outcome, settings);
  if (!settings.quiet) tally.tell_summary(jobs.size(), request);
  if (report.wanted()) report.write(html::batch_page(request.table, tally.results(), jobs.size()));
  if (tally.rows() == jobs.size()) return tally.status();
  tell(journal ? "Interrupted. Run the same command again to resume."
               : "Interrupted. With --results FILE, a run can be resumed.");
  return ExitStatus::interrupted;
}

class BatchCommand final : public Command {
 public:
  Usage usage() override {
    const OptionTable own{
        {"expected", &request_.expected, "FILE", "Compare with this table of answers"},
        {"results", &request_.results, "FILE",
         "Keep the results in this CSV file, and resume from it"},
        report_option(),
        {"restart", &request_.restart, "", "Discard the results of earlier runs"},
        {"goal-terminal", &request_.goal_terminal, "", "For policies: stop runs at the goal"},
        {"stall-is-unsafe", &request_.stall_is_unsafe, "",
         "For policies: an inapplicable choice is unsafe"},
        {"dispatcher", &request_.dispatcher}};
    OptionTable common = network_option_table(settings.options);
    std::ranges::find(common, "method", &Option::name)->choices = all_methods();
    return {.operands = {{"TABLE", &request_.table, "FILE",
                          "CSV of questions on networks, systems or policies"}},
            .required_operands = 1,
            .options = own + settings.nnet.options() + common,
            .verbose_help = "Also print a line for each row",
            .footer = "Limits are for each row, and --timeout replaces the table's."};
  }

  ExitStatus run() override {
    if (request_.restart && request_.results.empty()) {
      throw InputError("--restart requires --results");
    }
    settings.nnet.scaling();  // Two flags that exclude each other are no row's fault.
    request_.timeout_given = given.contains("timeout");
    return run_batch(request_, settings);
  }

 private:
  BatchRequest request_;
};

}  // namespace

std::unique_ptr<Command> batch_command() { return std::make_unique<BatchCommand>(); }

}  // namespace provenn
