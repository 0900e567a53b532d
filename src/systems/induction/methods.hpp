#pragma once

#include <memory>
#include <optional>

#include "systems/method.hpp"

namespace provenn::systems {

/// The property that its `keep` holds at every step, which implies it. Nothing if it has a goal, or
/// if no set of states can be closed, since the system counts its steps for ever.
std::optional<Property> for_ever(const Task& task);

/// Proves an `always`, also a bounded one, by an inductive invariant: a union of boxes that holds
/// the start, maps into itself, and has no state that fails. Each attempt is finer than the last.
std::unique_ptr<Method> synthesise_invariant(const Task& task);

/// Proves an `always` or an `at` by a set that runs come back to: every run gets there safely, and
/// from anywhere in it returns safely. Unlike an invariant it may be left meanwhile, so a simple
/// shape will do for a loop that spirals in.
std::unique_ptr<Method> recurrent_set(const Task& task);

/// The same with a zonotope for the set, grown by following the noise from one settled run. That
/// suits a loop in which noise keeps many coordinates spread, where a parallelotope's corners are
/// unsafe.
std::unique_ptr<Method> recurrent_zonotope(const Task& task);

/// Proves an unbounded `always` by k-induction (Sheeran, Singh and Stålmarck 2000), for ever
/// greater k: the first k steps are safe, and any k safe steps are followed by another.
std::unique_ptr<Method> k_induction(const Task& task);

/// The same for k = 1 alone. This is Algorithm 2 of Hosseini and Lomuscio (2023) with what it needs
/// to be sound: the start is checked, and the set of memories is shown to be closed.
std::unique_ptr<Method> induction(const Task& task);

}  // namespace provenn::systems
