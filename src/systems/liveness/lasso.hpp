#pragma once

#include <optional>

#include "systems/method.hpp"

// A *lasso* is a run that comes back to a state, and so can go on for ever.
namespace provenn::systems {

/// A system and a property that is broken where a run of the task's system closes a lasso without
/// having met its goal (Biere, Artho and Schuppan 2002). At any step the run may save its state,
/// and it fails when it meets the saved state again. The system's runs have one more pick, the
/// last.
struct LassoSearch {
  explicit LassoSearch(const Task& task);

  System system;
  Property property;
};

/// Replays a run, for an unbounded `eventually`. Nothing unless it closes a lasso or has a fault.
std::optional<Finding> confirm_lasso(const Task& task, const Run& run);

}  // namespace provenn::systems
