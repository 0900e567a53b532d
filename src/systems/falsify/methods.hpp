#pragma once

#include <memory>

#include "systems/method.hpp"

namespace provenn::systems {

/// Looks for a run that fails, by simulation, by gradient descent through time, and by bisection
/// between runs that end apart. It proves nothing. For an unbounded property its runs get ever
/// longer.
std::unique_ptr<Method> falsify(const Task& task);

/// Long descents with momentum (Dong et al. 2018) on the choices of a long run, for failures that
/// need many of them to be just right. It is for `always[a..b]` and `at[k]`.
std::unique_ptr<Method> momentum_attack(const Task& task);

}  // namespace provenn::systems
