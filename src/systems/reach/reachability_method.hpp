#pragma once

#include <memory>

#include "systems/method.hpp"

namespace provenn::systems {

/// A flowpipe from the start, for a bounded property.
std::unique_ptr<Method> reach(const Task& task);

/// Flowpipes over ever more steps. They decide nothing, and only say how far the runs of an
/// unbounded property are safe.
std::unique_ptr<Method> count_safe_steps(const Task& task);

}  // namespace provenn::systems
