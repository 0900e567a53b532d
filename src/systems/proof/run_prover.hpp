#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

#include "model/system/symbolic_run.hpp"
#include "systems/method.hpp"

namespace provenn::systems {

/// Thrown when one way to write a proof fails. Another way may still succeed.
class Unproved : public std::runtime_error {
 public:
  Unproved(const std::string& reason, bool more_work_may_help)
      : std::runtime_error(reason), is_short_of_work(more_work_may_help) {}

  bool is_short_of_work;
};

/// Writes the steps of a system's proof while it takes them. It finds the cases of each fork and
/// refutes the obligations; a *guide* says what to do at each state.
class RunProver {
 public:
  /// Takes one or more of the steps below.
  using Guide = std::function<void(SymbolicRun&)>;
  struct Named {
    NamedSet set;
    RecordId record = 0;
  };

  /// Its members throw `Unproved` once they have done this much work.
  RunProver(const Task& task, ProofSink& sink, double work);

  const std::vector<std::size_t>& slots() const { return slots_; }
  const Named& name(NamedSet set);
  /// Follows the runs from a set, or from the start. The start's steps are written by `finish`.
  void prove(const Named* origin, const Guide& guide);
  void finish();
  /// Follows the same runs only so that the guide sees them: it writes no step and refutes nothing.
  void rehearse(const Named* origin, const Guide& guide);

  /// Takes the runs to their end, and refutes their obligations.
  void follow(SymbolicRun run, const Guide& guide);
  void take_step(SymbolicRun& run);
  /// Keeps the runs up to the cut, which must be followed first, and returns the others.
  SymbolicRun cut(SymbolicRun& run, const std::vector<double>& normal, double at);
  void enter(SymbolicRun& run, std::span<const Named* const> sets);
  void leave_out(SymbolicRun& run, const Named& set);
  void abandon(SymbolicRun& run);
  void refute(SymbolicRun& run);

  /// Whether some run meets the condition, if a short search can tell.
  std::optional<bool> is_met(const SymbolicRun& run, const Formula& condition);
  /// Encloses each sum, for every run.
  std::vector<Interval> ranges(const SymbolicRun& run, std::span<const LinearSum> sums);

 private:
  SymbolicRun runs_from(const Named* origin);
  void take_fork(SymbolicRun& run, const Guide& guide);
  void list_cases(const SymbolicRun& run, std::int64_t least, std::int64_t most,
                  std::vector<std::int64_t>& cases);
  void write(RunStep step) { steps_.count(static_cast<std::uint64_t>(step)); }
  void spend(double work);

  Task task_;
  ProofSink& sink_;
  std::vector<std::size_t> slots_;
  std::deque<Named> sets_;
  ProofBytes steps_;
  ProofBytes start_;
  double work_left_;
  int depth_ = 0;
  bool is_rehearsing_ = false;
};

}  // namespace provenn::systems
