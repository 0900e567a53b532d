#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "model/system/named_set.hpp"
#include "systems/method.hpp"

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
/// Unless it `may_branch`, it gives up at a step that branches on the state.
std::unique_ptr<Method> template_union(const Task& task, bool may_branch);

/// Polytopes that cover every run, step by step, with room to spare for a proof's own rounding.
struct Layers {
  struct Slice {
    std::size_t polytope = 0;
    double border = 0;  ///< Next states up to here along the axis go to that polytope.
  };
  struct Polytope {
    NamedSet set{};
    bool is_safe_ahead = false;  ///< Plain bounds show that no run from the set fails.
    std::vector<double> axis{};
    std::vector<Slice> slices{};  ///< Rising, within each pattern.
  };

  std::vector<Polytope> polytopes;  ///< The first stands for the start.
};

/// Like `template_union`, but it has filled in `layers` when it says `holds`.
std::unique_ptr<Method> template_layers(const Task& task, Layers& layers);

}  // namespace provenn::systems
