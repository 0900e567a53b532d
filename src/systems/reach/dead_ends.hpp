#pragma once

#include <optional>
#include <vector>

#include "model/system/ball.hpp"
#include "systems/method.hpp"

// `assume` and `start` lines can cut runs short, and so hide what a property is meant to find.
namespace provenn::systems {

struct Availability {
  std::optional<Run::Picks> picks{};  ///< They meet the assumptions, or reach a fault.
  bool is_dead_end = false;           ///< It is proved that there are none.
};

/// Searches for picks from a state, or for those of the start if there is none.
Availability find_picks(const System& system, const std::vector<Ball>* state, Context& context);

/// Warns of a dead end that sampled runs reach. `show` puts a run into words.
void warn_of_dead_ends(const Task& task, std::string (*show)(const std::vector<Step>&));

/// For a property that holds: whether it is proved that no run gets to the end of its window, or to
/// step 0 if it has no end. A warning says why, and also if no such run was found and none ruled
/// out.
bool is_vacuous(const Task& task);

}  // namespace provenn::systems
