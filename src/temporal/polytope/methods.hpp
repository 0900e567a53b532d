#pragma once

#include <memory>

#include "temporal/method.hpp"

// Reachability by unions of polytopes. The first three are those of Zhang et al., "Verification of
// Recurrent Neural Networks for Cognitive Tasks via Reachability Analysis" (ECAI 2020).
namespace provenn::systems {

/// Algorithm 1: one polytope for each feasible sequence of activation patterns.
std::unique_ptr<Method> polytope_propagation(const Task& task);

/// Algorithm 2: past a threshold, siblings are joined into their convex hull.
std::unique_ptr<Method> polytope_cegar(const Task& task);

/// Algorithm 1, which drops the polytopes that grow into a safe inductive invariant.
std::unique_ptr<Method> polytope_invariants(const Task& task);

/// A bounded number of polytopes with a bounded number of facets, and more of them on failure.
std::unique_ptr<Method> template_union(const Task& task);

}  // namespace provenn::systems
