#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "systems/domains/state_set.hpp"

namespace provenn::systems {

/// How closely cells cover the states of a step.
struct Precision {
  std::size_t patterns = 64;
  /// At 0 there is one cell for each pattern. Each further level has finer tiles.
  int level = 0;
};

/// The states of all runs from some cells, covered by zonotopes and moved on step by step. The time
/// grows linearly with the horizon, however much the system branches.
class Front {
 public:
  enum class Status : std::uint8_t {
    moving,
    safe,     ///< The claim holds of these runs.
    unsafe,   ///< One may fail.
    astray,   ///< One may miss the target. `cells` has them.
    crowded,  ///< There are too many cells to go on.
  };

  Front(const Claim& claim, std::vector<Cell> cells, std::size_t step, Precision precision)
      : claim_(claim), precision_(precision), step_(step), next_(std::move(cells)) {}

  /// Follows one cell for one step, and adds to `work` what the stepper does not count.
  Status move(Stepper& stepper, double& work, Context& context);

  std::size_t step() const { return step_; }
  const std::vector<Cell>& cells() const { return next_; }
  /// More patterns would have told more states apart.
  bool has_freed() const { return has_freed_; }

 private:
  void arrange(double& work, Context& context);

  Claim claim_;
  Precision precision_;
  std::size_t step_;
  std::vector<Cell> waiting_;  // Of the step before.
  std::vector<Cell> next_;
  std::vector<double> scales_;  // The most that each coordinate has spanned in one step.
  bool has_freed_ = false;
};

}  // namespace provenn::systems
