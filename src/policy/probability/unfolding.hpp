#pragma once

#include "policy/probability/mdp.hpp"

namespace provenn::policy {

/// Sums what the branches of a run cost, which is never negative.
struct Counter {
  const Gains* costs = nullptr;  ///< One for each branch. Without them, it counts the steps.
  jani::Window window{};
};

/// The product of an MDP with some counters, as far as it can be reached. A state that has choices
/// has those of its origin, with their branches in the same order.
struct Unfolding {
  Mdp mdp;
  Until runs{};          ///< The runs that meet their target with every counter in its window.
  Flags is_late{};       ///< A counter has passed its window. Such a state has no choice.
  Indices origins{};     ///< The state of the original MDP.
  Indices from_roots{};  ///< What each root has become, with its counters at 0.
};

/// Throws `OutOfWork` if it has more than `most_states`.
Unfolding unfold(const Mdp& mdp, const Until& runs, std::span<const Counter> counters,
                 const Indices& roots, Context& context, double most_states = infinity);

}  // namespace provenn::policy
