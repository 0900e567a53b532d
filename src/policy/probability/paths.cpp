#include "policy/probability/paths.hpp"

#include <algorithm>
#include <cassert>
#include <unordered_map>

namespace provenn::policy {

PathSearch::PathSearch(const ExplicitMdp& space, const jani::StateFormula& formula,
                       const Until& runs, const Indices& states, Context& context)
    : product_(formula.bounds.empty() && formula.steps.lower == 0
                   ? std::nullopt
                   : std::optional(unfold_bounds(space, formula, runs, states, context))),
      mdp_(product_ ? product_->mdp : space.mdp()),
      runs_(product_ ? product_->runs : runs),
      roots_(product_ ? product_->from_roots : states),
      is_negated_(formula.is_negated),
      most_steps_(formula.steps.upper),
      graph_(mdp_, context),
      usable_(graph_.choices_of(runs_.undecided())),
      distances_(graph_.distances(runs_.target, usable_, is_negated_)) {}

bool PathSearch::exists(std::size_t position) const {
  const std::uint32_t distance = distances_[roots_[position]];
  return (distance != GraphAnalysis::never && distance <= most_steps_) != is_negated_;
}

// A run that is to miss the target heads for a state where it can no longer meet it. If there is
// none, it puts the target off for as long as it can: until time is up, or it has closed a loop.
PathWitness PathSearch::witness(std::size_t position) const {
  assert(exists(position));
  Indices to_loss;
  if (is_negated_) {
    Flags is_lost(mdp_.states());
    for (std::size_t i = 0; i < is_lost.size(); ++i) {
      is_lost[i] = (runs_.stay[i] | runs_.target[i]) ^ 1;
    }
    to_loss = graph_.distances(is_lost, usable_, false);
  }
  const bool delays = is_negated_ && to_loss[roots_[position]] == GraphAnalysis::never;
  const Indices& guide = is_negated_ && !delays ? to_loss : distances_;
  const auto distance = [&](Mdp::Branch branch) { return guide[branch.target]; };

  PathWitness found{{roots_[position]}};
  std::unordered_map<std::uint32_t, std::size_t> steps;
  for (std::uint32_t state = found.states[0];
       guide[state] > 0 && std::ssize(found.states) <= most_steps_; state = found.states.back()) {
    if (const auto [entry, is_new] = steps.try_emplace(state, steps.size()); !is_new) {
      found.loops_to = entry->second;
      break;
    }
    const auto branches = mdp_.branches_of_states(state, state + 1);
    found.states.push_back(delays ? std::ranges::max(branches, {}, distance).target
                                  : std::ranges::min(branches, {}, distance).target);
  }
  if (product_) {
    for (std::uint32_t& state : found.states) state = product_->origins[state];
  }
  return found;
}

}  // namespace provenn::policy
