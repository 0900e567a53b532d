#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "systems/reach/claim.hpp"
#include "systems/reach/tiling.hpp"

namespace provenn::systems {

/// The states of all runs from some abstract states, covered by zonotopes and moved on step by
/// step. The time grows linearly with the horizon, however much the system branches.
class ReachSet {
 public:
  enum class Status : std::uint8_t {
    moving,
    safe,     ///< The claim holds of these runs.
    unsafe,   ///< A run may fail.
    astray,   ///< A run may miss the target, and end in one of the `states`.
    crowded,  ///< There are too many abstract states to go on.
  };

  ReachSet(const Claim& claim, std::vector<AbstractState> states, std::size_t step,
           Precision precision)
      : claim_(claim), tiling_(precision), step_(step), next_(std::move(states)) {}

  /// Follows one abstract state for one step, and adds to `work` what the stepper does not count.
  Status move(Stepper& stepper, double& work, Context& context);

  std::size_t step() const { return step_; }
  const std::vector<AbstractState>& states() const { return next_; }
  bool has_merged_patterns() const { return tiling_.has_merged_patterns(); }

 private:
  Claim claim_;
  Tiling tiling_;
  std::size_t step_;
  std::vector<AbstractState> waiting_;  // Those of the step before that are still to be followed.
  std::vector<AbstractState> next_;
};

}  // namespace provenn::systems
