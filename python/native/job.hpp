#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "provenn/provenn.hpp"
#include "provenn/system.hpp"

namespace provenn::python {

/// A question that runs on a thread of its own, which never touches Python. The caller waits in
/// Python on a file descriptor, so the interpreter itself releases its lock and handles Ctrl-C.
/// Jobs are made and destroyed with that lock held.
class Job {
 public:
  /// A text is a page, and a list has the names of properties.
  using Outcome = std::variant<Result, Simulation, InputBox, std::string, std::vector<std::string>>;

  /// If the work outlasts its limits and `blank` is given, the outcome is that result with the
  /// watchdog's verdict, and the thread is left to end by itself. The work must own all that it
  /// uses.
  Job(Options options, std::function<Outcome(const Options&)> work, std::optional<Result> blank);
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// The descriptor becomes readable when the outcome is there.
  int descriptor() const;
  Progress progress() const;
  void interrupt();
  /// Waits for the outcome, and throws what the work threw. May be called once.
  Outcome take() { return outcome_.get(); }

  /// Waits for every thread that is left, before the process tears down what they use.
  static void stop_all();

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::future<Outcome> outcome_;
};

template <typename Work>
std::unique_ptr<Job> start(const Options& options, Work work) {
  return std::make_unique<Job>(options, std::move(work), std::nullopt);
}

/// Starts work whose outcome at a limit is a result, with the kind and the property of `blank`.
template <typename Work>
std::unique_ptr<Job> ask(const Options& options, const Result& blank, Work work) {
  const auto within_limits = [blank, own = std::move(work)](const Options& given) -> Job::Outcome {
    try {
      return own(given);
    } catch (LimitError& limit) {
      limit.result.kind = blank.kind;
      limit.result.property = blank.property;
      return limit.result;
    }
  };
  return std::make_unique<Job>(options, within_limits, blank);
}

inline NnetScaling scaling_of(std::optional<bool> scaled) {
  if (!scaled) return NnetScaling::automatic;
  return *scaled ? NnetScaling::on : NnetScaling::off;
}

}  // namespace provenn::python
