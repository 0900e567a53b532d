#pragma once

#include <optional>
#include <vector>

#include "model/system/ball.hpp"
#include "temporal/method.hpp"

// `assume` and `start` lines can cut runs short, and so hide what a property is meant to find.
namespace provenn::systems {

struct Availability {
  std::optional<Run::Picks> picks{};  ///< That meet the assumptions, or reach a fault.
  bool is_dead_end = false;           ///< It is proved that there are none.
};

/// Searches for picks from a state, or for those of the start if there is none.
Availability find_picks(const System& system, const std::vector<Ball>* state, Context& context);

/// Warns of an empty start set, of a dead end that sampled runs reach, and of a window that no run
/// gets to. `show` puts a run into words.
void warn_of_dead_ends(const Task& task, std::string (*show)(const std::vector<Step>&));

}  // namespace provenn::systems
