#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "provenn/limits.hpp"
#include "provenn/options.hpp"

namespace provenn {

class Dispatcher;

/// A table of questions on networks, systems and policies, as `provenn batch` takes it.
struct BatchRequest {
  std::string table{};
  std::string expected{};  ///< A table of answers to compare with, if there is one.
  std::string results{};   ///< A file that keeps the results, and from which a later run resumes.
  bool restart = false;    ///< Discard the results of earlier runs.
  /// A row's own timeout, where it has one, takes the place of the options'.
  bool use_table_timeouts = true;
  NnetScaling nnet_scaling = NnetScaling::automatic;
  /// These two are as in `PolicyQuestion`, for every row on a policy.
  bool goal_terminal = false;
  bool stall_is_unsafe = false;
};

/// A row of a table of results.
struct ResultRow {
  std::size_t row = 0;  ///< The question's position in its table, from 1.
  std::string network{};
  std::string specification{};
  std::string options{};
  std::string answer{};  ///< The first line that the row's command prints, or `error`.
  double seconds = 0;
  std::string method{};
  std::string expected{};
  std::string check{};  ///< `right`, `wrong`, `unsolved`, or empty with nothing to compare.
  std::string message{};
  /// A hash of all that the answer depends on; empty if the row is not to be reused.
  std::string fingerprint{};
};

struct RowOutcome {
  ResultRow row{};
  /// The line that `--json` prints. Unless the answer is `error`, `result_from_json` reads it.
  std::string json{};
  bool internal_error = false;  ///< The error is a fault of ProveNN's, and not of the row.
};

/// The rows of a batch that have ended, in the order in which they did.
struct BatchSummary {
  std::vector<ResultRow> rows{};
  std::size_t all_rows = 0;
  std::size_t reused = 0;  ///< How many are from the file of results.
  bool has_internal_error = false;
};

/// Each row runs in a forked process, so that its memory, a crash or a solver that will not stop
/// costs no other row. So no other thread may be asking a question while `run` does.
class BatchRun {
 public:
  /// Reads the tables, and locks the file of results. The options' limits are for each row, and
  /// their `interrupt` ends the whole run. Throws `InputError` and `LimitError`.
  explicit BatchRun(const BatchRequest& request, const Options& options = {});
  ~BatchRun();
  BatchRun(const BatchRun&) = delete;
  BatchRun& operator=(const BatchRun&) = delete;

  const std::vector<std::string>& warnings() const;

  /// Answers the rows that the results lack: here, or on the cluster if there is one. `on_row` gets
  /// every row in the table's order, and `on_wait` is called several times a second. After an
  /// interrupt or the loss of the cluster, the summary has fewer rows than the table.
  BatchSummary run(const std::function<void(const RowOutcome&)>& on_row = {},
                   const std::function<void(const BatchSummary&)>& on_wait = {},
                   Dispatcher* cluster = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The first line of a table of results, and the line of a row.
std::string result_csv_header();
std::string to_csv(const ResultRow& row);

}  // namespace provenn
