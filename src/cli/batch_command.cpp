#include <fmt/core.h>

#include <chrono>
#include <map>

#include "commands.hpp"
#include "presentation.hpp"
#include "provenn/batch.hpp"
#include "socket_dispatcher.hpp"
#include "terminal.hpp"

namespace provenn {
namespace {

/// How many of the rows have each text in a column.
std::map<std::string, std::size_t> count_by(std::string ResultRow::* column,
                                            const BatchSummary& summary) {
  std::map<std::string, std::size_t> counts;
  for (const ResultRow& row : summary.rows) ++counts[row.*column];
  return counts;
}

std::string list_answers(const BatchSummary& summary) {
  std::string list;
  for (const auto& [answer, count] : count_by(&ResultRow::answer, summary)) {
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", count, answer);
  }
  return list.empty() ? "no answers" : list;
}

void tell_summary(const BatchSummary& summary, const BatchRequest& request) {
  double seconds = 0;
  for (const ResultRow& row : summary.rows) seconds += row.seconds;
  tell(fmt::format("{} of {} rows in {:.2f} s: {}.", summary.rows.size(), summary.all_rows, seconds,
                   list_answers(summary)));
  if (summary.reused > 0) tell(fmt::format("{} reused from {}.", summary.reused, request.results));
  auto checks = count_by(&ResultRow::check, summary);
  if (request.expected.empty() && checks[""] == summary.rows.size()) return;
  tell(fmt::format("Against {}: {} right, {} wrong, {} unsolved, {} with no expected answer.",
                   request.expected.empty() ? request.table : request.expected, checks["right"],
                   checks["wrong"], checks["unsolved"], checks[""]));
}

ExitStatus status_of(const BatchSummary& summary) {
  if (summary.has_internal_error) return ExitStatus::internal_error;
  ExitStatus status = ExitStatus::answered;
  for (const ResultRow& row : summary.rows) {
    if (row.answer == "error" && row.expected != "error") return ExitStatus::bad_input;
    if (row.check == "wrong" || row.check == "unsolved") status = ExitStatus::unexpected;
  }
  return status;
}

void print_row(const RowOutcome& outcome, const Settings& settings) {
  const ResultRow& row = outcome.row;
  print_answer(settings.json ? outcome.json : to_csv(row));
  const bool notable = row.check == "wrong" || (row.answer == "error" && row.check != "right");
  if (!notable && !settings.verbose) return;
  tell(fmt::format("row {}: {}{}{}", row.row, row.answer,
                   row.check == "wrong" ? " is wrong, expected " + row.expected : "",
                   row.message.empty() ? "" : ": " + row.message));
}

class BatchCommand final : public Command {
 public:
  Usage usage() override {
    const OptionTable own{
        {"expected", &request_.expected, "FILE", "Compare with this table of answers"},
        {"results", &request_.results, "FILE",
         "Keep the results in this CSV file, and resume from it"},
        settings.report_option(),
        {"restart", &request_.restart, "", "Discard the results of earlier runs"},
        {"goal-terminal", &request_.goal_terminal, "", "For policies: stop runs at the goal"},
        {"stall-is-unsafe", &request_.stall_is_unsafe, "",
         "For policies: an inapplicable choice is unsafe"},
        {"dispatcher", &socket_}};
    return {.operands = {{"TABLE", &request_.table, "FILE",
                          "CSV of questions on networks, systems or policies"}},
            .required_operands = 1,
            .options = own + settings.nnet.options() + batch_option_table(settings.options),
            .verbose_help = "Also print a line for each row",
            .footer = "Limits are for each row, and --timeout replaces the table's."};
  }

  ExitStatus run() override {
    request_.nnet_scaling = settings.nnet.scaling();
    request_.use_table_timeouts = !given.contains("timeout");
    prepare_outputs({.report = settings.report, .results = request_.results});
    const auto start = std::chrono::steady_clock::now();
    settings.options.interrupt = &was_interrupted;
    BatchRun batch(request_, settings.options);
    catch_interrupts();  // Until now there was nothing to save, and hashing files can take long.
    warn(batch.warnings(), settings);

    StatusLine line(!settings.quiet);
    const auto on_row = [&](const RowOutcome& outcome) {
      line.clear();
      print_row(outcome, settings);
    };
    const auto on_wait = [&](const BatchSummary& so_far) {
      if (!line.is_shown()) return;
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
      line.show(static_cast<double>(so_far.rows.size()) / static_cast<double>(so_far.all_rows),
                fmt::format("{}/{}, {:.0f} s: {}", so_far.rows.size(), so_far.all_rows,
                            spent.count(), list_answers(so_far)));
    };
    if (!settings.json) print_answer(result_csv_header());
    SocketDispatcher cluster(socket_);
    const BatchSummary summary = batch.run(on_row, on_wait, socket_ == 0 ? nullptr : &cluster);
    line.clear();

    if (!settings.quiet) tell_summary(summary, request_);
    if (!settings.report.empty()) write_report(settings.report, to_html(summary, request_.table));
    if (summary.rows.size() == summary.all_rows) return status_of(summary);
    tell(request_.results.empty() ? "Interrupted. With --results FILE, a run can be resumed."
                                  : "Interrupted. Run the same command again to resume.");
    return ExitStatus::interrupted;
  }

 private:
  BatchRequest request_;
  int socket_ = 0;  // The link to a cluster that runs the rows, if it is not 0.
};

}  // namespace

std::unique_ptr<Command> batch_command() { return std::make_unique<BatchCommand>(); }

}  // namespace provenn
