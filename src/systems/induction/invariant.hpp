#pragma once

#include "systems/method.hpp"

namespace provenn::systems {

/// Proves an unbounded `always` by an inductive invariant: a union of boxes that holds the start,
/// maps into itself, and has no state that fails. Each attempt is finer than the last.
std::unique_ptr<Method> synthesise_invariant(const Task& task);

}  // namespace provenn::systems
