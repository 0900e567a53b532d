#pragma once

#include "systems/method.hpp"

namespace provenn::systems {

/// Looks for a run that fails, by simulation and by gradient descent through time. It proves
/// nothing. For an unbounded property its runs get ever longer.
std::unique_ptr<Method> falsify(const Task& task);

}  // namespace provenn::systems
