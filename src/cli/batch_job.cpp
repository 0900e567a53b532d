#include "cli/batch_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <system_error>

#include "cli/terminal.hpp"
#include "cli/watchdog.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace provenn {
namespace {

/// A table of results keeps the arithmetic, and then this, at the start of a row's message.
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

Outcome success(const Job& job, const Result& result) {
  std::vector<std::string> notes = result.warnings;
  if (!result.reason.empty()) notes.insert(notes.begin(), result.reason);
  if (result.vacuous)
    notes.insert(notes.begin(), fmt::format("{}{}", vacuous_note, why_vacuous(result)));
  if (result.arithmetic != "real") notes.insert(notes.begin(), in_arithmetic(result));
  return {.row = {.answer = std::string(answer_of(job, result.verdict)),
                  .seconds = result.seconds,
                  .method = result.method,
                  .message = fmt::format("{}", fmt::join(notes, "; "))},
          .json = job.settings.json ? to_json(result, labels_of(job)) : ""};
}

/// Only the message may hold any text, so it comes last.
std::string encode(const Outcome& outcome) {
  const ResultRow& row = outcome.row;
  return fmt::format("{} {}\n{}\n{}{}", row.answer, row.seconds, row.method,
                     outcome.json.empty() ? "\n" : outcome.json, row.message);
}

Outcome decode(const std::string& text) {
  Outcome outcome;
  std::istringstream stream(text);
  (stream >> outcome.row.answer >> outcome.row.seconds).ignore();
  std::getline(stream, outcome.row.method);
  std::getline(stream, outcome.json);
  std::getline(stream, outcome.row.message, '\0');
  outcome.json += '\n';
  return outcome;
}

/// The work of the child, whose stdout is a pipe to the parent. If even the error cannot be sent,
/// the child must end here, and not unwind into the parent's code.
ExitStatus answer_job(const Job& job) noexcept {  // NOLINT(bugprone-exception-escape)
  const auto send = [](const Outcome& outcome, ExitStatus status) {
    print_answer(encode(outcome));
    return status;
  };
  try {
    return ask_with_watchdog(job.settings.options, job.ask, [&](const Result& result) {
      return send(success(job, result), ExitStatus::answered);
    });
  } catch (const InputError& error) {
    return send(failure(job, error.what()), ExitStatus::bad_input);
  } catch (const std::bad_alloc&) {
    return send(success(job, {.reason = "the memory ran out"}), ExitStatus::answered);
  } catch (const std::exception& error) {
    return send(failure(job, fmt::format("internal error: {}", error.what())),
                ExitStatus::internal_error);
  }
}

std::optional<std::string> read_to_end(int descriptor, const std::function<bool()>& keep_waiting) {
  constexpr int patience_in_milliseconds = 100;
  std::string text;
  std::array<char, 4096> buffer{};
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

Outcome failure(const Job& job, const std::string& message) {
  Labels labels = labels_of(job);
  labels.emplace_back("error", message);
  return {.row = {.answer = "error", .message = message}, .json = to_json(labels)};
}

std::optional<Outcome> run_job(const Job& job, const std::function<bool()>& keep_waiting) {
  if (!job.fault.empty()) return failure(job, job.fault);

  // The parent never verifies, so it has no other thread, and forking is safe.
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    close(ends[0]);
    std::_Exit(static_cast<int>(answer_job(job)));
  }
  close(ends[1]);
  const auto text = read_to_end(ends[0], keep_waiting);
  if (!text) kill(child, SIGKILL);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (!text) return std::nullopt;

  const bool answered = WIFEXITED(status) && !text->empty();
  const std::string ending = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no answer";
  Outcome outcome = answered ? decode(*text) : failure(job, "the row's process ended: " + ending);
  outcome.internal_error =
      !answered || WEXITSTATUS(status) == static_cast<int>(ExitStatus::internal_error);
  return outcome;
}

bool is_vacuous(const ResultRow& row) {
  const std::string after_arithmetic =
      fmt::format("{}; {}", in_arithmetic({.arithmetic = "float32"}), vacuous_note);
  return row.answer != "error" &&
         (row.message.starts_with(vacuous_note) || row.message.starts_with(after_arithmetic));
}

Outcome recall(const Job& job, const ResultRow& row) {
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
