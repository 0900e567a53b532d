#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "systems/reach/claim.hpp"
#include "systems/reach/tiling.hpp"
#include "systems/step/set_stepper.hpp"

namespace provenn::systems {

/// Follows all the runs from some cells, step by step, with the cells of each step covered anew.
/// The time grows linearly with the horizon, however much the system branches.
///
/// If a run from a cell may fail, the sweep gives up that cell's sources, and goes on with the
/// others.
class Sweep {
 public:
  /// The cells are at step 0. `shares` confines the first choices, step after step, each to a share
  /// of the way through its range. Tiles take none.
  Sweep(const Claim& claim, Cells cells, const Precision& precision, Context& context,
        std::vector<Interval> shares = {});

  /// If it is set, it is shown the number and the cells of each step.
  std::function<void(std::size_t, const Cells&)> observe;

  /// Follows a batch of cells for a step, on a thread for each stepper. False once it is over.
  bool advance(std::span<SetStepper* const> steppers, Context& context);

  /// Whether the claim is proved of all the runs from a source.
  bool has_proved(std::size_t source) const { return !given_up_[source] && !followed_[source]; }
  /// No run from the source fails before this step.
  std::size_t safe_steps(std::size_t source) const {
    return given_up_[source] ? doubts_[source] : step_;
  }
  /// The most steps that it has followed any run.
  std::size_t steps() const { return step_; }
  /// The states that were outside the claim's target when its steps ran out.
  const Cells& strays() const { return strays_; }
  /// Whether the runs of a step have gone several ways.
  bool has_branched() const { return has_branched_; }
  /// For each variable of the cells, its share of the coordinates' widths, summed over the steps.
  /// That guesses how much halving its range would gain.
  const Vector& blame() const { return blame_; }
  /// The same for the gaps of smooth neurons, if the cells fit parabolas.
  const Vector& gap_blame() const { return gap_blame_; }
  bool is_crowded() const { return is_crowded_; }
  const Tiling& tiling() const { return tiling_; }
  /// What it has spent beside the steppers.
  double work() const { return work_ + tiling_.work(); }

 private:
  using Sources = Cell::Sources;
  using Shares = std::vector<Interval>;

  void begin_step(SetStepper& stepper, std::size_t threads);
  bool has_arrived(const AbstractState& state);
  void add_blame(const Zonotope& set);
  void cut_choices(SetStepper& stepper);
  void follow_batch(std::span<SetStepper* const> steppers, Context& context);
  void give_up(const Sources& sources);
  bool is_idle(const Cell& cell) const { return (cell.sources & ~given_up_).none(); }

  Claim claim_;
  std::size_t pieces_;
  Shares shares_;
  Tiling tiling_;
  std::size_t step_ = 0;
  Cells arrivals_;               // The states of the next step to begin.
  Cells waiting_;                // Those of this step that are still to be followed.
  std::vector<Shares> choices_;  // Each cell is followed once for each of these boxes of picks.
  Sources followed_;
  Sources given_up_;
  std::vector<std::size_t> doubts_;  // For each source that is given up, the step at which it was.
  Cells strays_;
  Vector blame_;
  Vector gap_blame_;
  bool has_branched_ = false;
  bool is_crowded_ = false;
  double work_ = 0;
};

}  // namespace provenn::systems
