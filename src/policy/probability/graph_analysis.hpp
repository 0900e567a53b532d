#pragma once

#include "policy/probability/mdp.hpp"

namespace provenn::policy {

/// What the graph of an MDP tells without its probabilities (Baier and Katoen, chapter 10.6). Each
/// function follows only the `usable` choices.
class GraphAnalysis {
 public:
  static constexpr std::uint32_t never = -1;

  GraphAnalysis(const Mdp& mdp, Context& context);

  /// The choices of the flagged states.
  Flags choices_of(const Flags& states) const;
  std::uint32_t owner(std::uint32_t choice) const { return owners_[choice]; }

  /// The states from which some scheduler may reach the goal.
  Flags may_reach(Flags goal, const Flags& usable) const;
  /// The goal, and the states with a usable choice from which every scheduler may reach it. A
  /// choice that may lead to one of those is made unusable.
  Flags cannot_avoid(Flags goal, Flags& usable) const;
  /// The states from which some scheduler reaches the goal with probability 1. A choice that may
  /// leave them is made unusable. No state of the goal may have only such choices, unless it has
  /// none.
  Flags surely_reach(const Flags& goal, Flags& usable) const;
  /// The length of the shortest run from each state to the goal. With `on_every_run` it is that of
  /// the longest, and `never` if one does not arrive.
  Indices distances(const Flags& goal, const Flags& usable, bool on_every_run) const;

  /// Finds the maximal end components, and leaves usable only the choices within them. Returns one
  /// state of its component for each state; a state that is in none stands for itself.
  Indices end_components(Flags& usable) const;

 private:
  template <typename Joins>
  void attract(Flags& set, const Joins& joins) const;

  const Mdp& mdp_;
  Context& context_;
  Indices owners_;
  Indices arrivals_from_;
  Indices arrivals_;  // For each state, the choice of each branch that leads to it.
};

/// The strongly connected components of some states.
struct StrongComponents {
  Indices order{};  ///< The states by component. Each leads only to itself and to earlier ones.
  Indices ends{};   ///< Where each component ends in that list.
};

/// A branch to a state that is not flagged is left out.
StrongComponents strong_components(const Mdp& mdp, const Flags& states, const Flags& usable,
                                   Context& context);

}  // namespace provenn::policy
