#pragma once

#include <cstddef>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "model/system/evaluator.hpp"
#include "systems/flow/trajectory.hpp"
#include "systems/method.hpp"
#include "systems/step/tape.hpp"

namespace provenn::systems {

/// Runs a system in floating point. Its runs are guesses, which only a replay can confirm.
class Sampler {
 public:
  /// A run, and how it went.
  struct Trial {
    /// Those of the start, and then of each step.
    std::vector<Tape::Pick> picks{};
    std::size_t horizon = 0;  ///< The most steps that it may take.

    std::size_t steps = 0;  ///< The steps that it took.
    bool failed = false;    ///< It breaks the property, or reaches a fault.
    bool satisfied = false;
    bool blocked = false;  ///< No picks were found for one more step.
    /// How far it is from breaking the property, in the units of its comparisons.
    Tape::Number margin{infinity};
  };
  struct Mode {
    bool recording = false;  ///< The tape records the run, for a gradient.
    bool rounded = false;    ///< Networks run in float32.
    bool tidy = true;        ///< Picks are float32 numbers, and not any doubles.
    /// Called with the number of each step, and its state.
    std::function<void(std::size_t, const std::vector<Tape::Number>&)> observe{};
  };

  explicit Sampler(const Task& task);

  /// New picks for so many steps: anywhere in their ranges, or at ends that change now and then.
  Trial draw(std::size_t horizon);
  /// Fills in how the trial goes. Picks that break an `assume` are drawn again.
  void run(Trial& trial, const Mode& mode);
  /// Returns the picks of the steps that the trial took, and of the one at which it had a fault.
  Run run_of(const Trial& trial) const;

  void observe_calls(Evaluator<Tape>::CallObserver observer) {
    evaluator_.observe_calls(std::move(observer));
  }
  Tape& tape() { return tape_; }
  double random_share() { return std::uniform_real_distribution()(random_); }
  double work() const { return work_ + tape_.work(); }

 private:
  std::span<Tape::Pick> picks_of(Trial& trial, std::size_t stage) const;
  const Check* pass(const Stage& stage, std::span<Tape::Pick> picks);
  void measure(Trial& trial, std::size_t step, Tape::Number& closest_to_goal);

  Task task_;
  Tape tape_;
  Trajectory trajectory_;
  Evaluator<Tape> evaluator_;
  Margins margins_;
  std::mt19937_64 random_;
  std::size_t drawn_ = 0;
  double work_ = 0;
};

}  // namespace provenn::systems
