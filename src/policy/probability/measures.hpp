#pragma once

#include <vector>

#include "policy/probability/explicit_mdp.hpp"
#include "policy/probability/unfolding.hpp"

// The probabilities and expectations of some states of an explicit MDP. A `Value` is an `Interval`
// that encloses one, or an `Extended` that is exact.
namespace provenn::policy {

/// An interval is the point 0 or 1 whenever the probability is.
template <typename Value>
std::vector<Value> probabilities(const ExplicitMdp& space, const jani::StateFormula& formula,
                                 const Until& runs, const Indices& states, Context& context);

/// `target` has the states that meet the formula's operand, if it has one. A run that comes to a
/// state without choices gains no more.
template <typename Value>
std::vector<Value> expectations(ExplicitMdp& space, const jani::StateFormula& formula,
                                const Flags& target, const Indices& states, Context& context);

/// Unfolds the bounds of a formula. Throws `UnanswerableProperty` if a bounded reward is negative.
Unfolding unfold_bounds(const ExplicitMdp& space, const jani::StateFormula& formula,
                        const Until& runs, const Indices& states, Context& context);

}  // namespace provenn::policy
