#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "provenn/error.hpp"
#include "provenn/options.hpp"
#include "provenn/result.hpp"

namespace provenn {

/// Thrown at a limit of time or memory, or at an interrupt, by a function that returns no `Result`.
class LimitError : public InputError {
 public:
  explicit LimitError(Result stopped) : InputError(stopped.reason), result(std::move(stopped)) {}

  /// What a question would have answered: `timed_out` or `unknown`, with the reason.
  Result result;
};

/// Answers for a question that cannot stop at its limits.
///
/// The engine looks at its limits every few milliseconds, but one call into a solver, or one
/// operation on huge numbers, cannot. No library can safely end a thread, so the watchdog leaves
/// the last step to its client. If it still exists 0.3 s after a limit or an interrupt, it calls
/// `on_overrun` once, from its own thread, with the result that the question owes. A program can
/// print that and exit; a server can reply with it, and let the question's thread end later.
class Watchdog {
 public:
  /// `on_overrun` must not throw. No progress is reported while it runs, or afterwards.
  Watchdog(const Options& options, std::function<void(const Result&)> on_overrun);
  /// Waits for a call of `on_overrun` that has begun. None begins later.
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  /// The options to ask the question with. Through them the watchdog learns how much is proved.
  Options options() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace provenn
