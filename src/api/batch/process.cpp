#include "api/batch/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cassert>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <locale>
#include <sstream>
#include <system_error>

#include "provenn/limits.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace provenn {
namespace {

/// A table of results has no column for these, so a row's message begins with its arithmetic, if
/// that is not real, and then with this note, if it is vacuous.
constexpr std::string_view vacuous_note = "vacuous: ";

Labels labels_of(const Job& job) {
  Labels labels{{"network", job.instance.network}, {"specification", job.instance.specification}};
  labels.insert(labels.end(), job.instance.options.begin(), job.instance.options.end());
  return labels;
}

std::string_view answer_of(const Job& job, Verdict verdict) {
  return job.instance.kind() == Result::Kind::network ? answer_name(verdict)
                                                      : verdict_name(verdict);
}

RowOutcome success(const Job& job, const Result& result) {
  std::vector<std::string> notes = result.warnings;
  if (!result.reason.empty()) notes.insert(notes.begin(), result.reason);
  if (result.vacuous)
    notes.insert(notes.begin(), fmt::format("{}{}", vacuous_note, why_vacuous(result)));
  if (result.arithmetic != "real") notes.insert(notes.begin(), in_arithmetic(result));
  return {.row = {.answer = std::string(answer_of(job, result.verdict)),
                  .seconds = result.seconds,
                  .method = result.method,
                  .message = fmt::format("{}", fmt::join(notes, "; "))},
          .json = to_json(result, labels_of(job))};
}

/// Sends the outcome to the parent. The child ends here, also if that fails, and never unwinds into
/// the parent's code.
[[noreturn]] void reply_and_exit(int pipe, const RowOutcome& outcome) {
  const std::string text = encode_outcome(outcome);
  std::FILE* stream = fdopen(pipe, "w");
  const bool is_sent = stream != nullptr &&
                       std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
                       std::fflush(stream) == 0;
  std::_Exit(is_sent ? EXIT_SUCCESS : EXIT_FAILURE);
}

// NOLINTNEXTLINE(bugprone-exception-escape): ending the child is the right answer to that.
[[noreturn]] void answer_in_child(const Job& job, int pipe) noexcept {
  RowOutcome outcome;
  try {
    const Watchdog watchdog(
        job.options, [&](const Result& overrun) { reply_and_exit(pipe, success(job, overrun)); });
    outcome = success(job, job.ask(watchdog.options()));
  } catch (const InputError& error) {
    outcome = failure(job, error.what());
  } catch (const std::bad_alloc&) {
    outcome = success(job, {.reason = "the memory ran out"});
  } catch (const std::exception& error) {
    outcome = failure(job, fmt::format("internal error: {}", error.what()));
    outcome.internal_error = true;
  }
  reply_and_exit(pipe, outcome);
}

std::optional<std::string> read_to_end(int descriptor, const std::function<bool()>& keep_waiting) {
  constexpr int patience_in_milliseconds = 100;
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (keep_waiting()) {
    pollfd waiting{.fd = descriptor, .events = POLLIN, .revents = 0};
    if (poll(&waiting, 1, patience_in_milliseconds) <= 0) continue;
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count <= 0) return text;
    text.append(buffer.data(), count);
  }
  return std::nullopt;
}

}  // namespace

RowOutcome failure(const Job& job, const std::string& message) {
  Labels labels = labels_of(job);
  labels.emplace_back("error", message);
  return {.row = {.answer = "error", .message = message}, .json = to_json(labels)};
}

std::optional<RowOutcome> run_job(const Job& job, const std::function<bool()>& keep_waiting) {
  if (!job.fault.empty()) return failure(job, job.fault);

  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(ends[0]);
    answer_in_child(job, ends[1]);
  }
  close(ends[1]);
  const auto text = read_to_end(ends[0], keep_waiting);
  if (!text) kill(child, SIGKILL);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (!text) return std::nullopt;

  if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS && !text->empty()) {
    return decode_outcome(*text);
  }
  const std::string ending = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no answer";
  RowOutcome outcome = failure(job, "the row's process ended: " + ending);
  outcome.internal_error = true;
  return outcome;
}

// The JSON is one line, and only the message may hold any text, so it comes last.
std::string encode_outcome(const RowOutcome& outcome) {
  assert(outcome.json.find('\n') + 1 == outcome.json.size());
  const ResultRow& row = outcome.row;
  return fmt::format("{:d} {} {}\n{}\n{}{}", outcome.internal_error, row.answer, row.seconds,
                     row.method, outcome.json, row.message);
}

RowOutcome decode_outcome(const std::string& text) {
  RowOutcome outcome;
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  (stream >> outcome.internal_error >> outcome.row.answer >> outcome.row.seconds).ignore();
  std::getline(stream, outcome.row.method);
  std::getline(stream, outcome.json);
  std::getline(stream, outcome.row.message, '\0');
  outcome.json += '\n';
  return outcome;
}

bool is_vacuous(const ResultRow& row) {
  const std::string after_arithmetic =
      fmt::format("{}; {}", in_arithmetic({.arithmetic = "float32"}), vacuous_note);
  return row.answer != "error" &&
         (row.message.starts_with(vacuous_note) || row.message.starts_with(after_arithmetic));
}

RowOutcome recall(const Job& job, const ResultRow& row) {
  Result result{.method = row.method,
                .seconds = row.seconds,
                .warnings = {"this answer is from an earlier run, which kept no counterexample"},
                .reason = row.message};
  for (const char* type : {"float32", "float64"}) {
    if (row.message.starts_with(in_arithmetic({.arithmetic = type}))) result.arithmetic = type;
  }
  result.vacuous = is_vacuous(row);
  for (const Verdict verdict : {Verdict::holds, Verdict::violated, Verdict::timed_out}) {
    if (row.answer == answer_of(job, verdict)) result.verdict = verdict;
  }
  return {.row = row, .json = to_json(result, labels_of(job))};
}

}  // namespace provenn
