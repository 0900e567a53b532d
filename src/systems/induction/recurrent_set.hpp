#pragma once

#include "systems/method.hpp"

namespace provenn::systems {

/// Proves an unbounded `always` by a set that runs come back to: every run gets there safely, and
/// from anywhere in it returns safely. Unlike an invariant it may be left meanwhile, so a simple
/// shape will do for a loop that spirals in.
std::unique_ptr<Method> recurrent_set(const Task& task);

}  // namespace provenn::systems
