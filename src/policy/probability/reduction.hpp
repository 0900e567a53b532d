#pragma once

#include <array>
#include <string>

#include "policy/probability/mdp.hpp"

namespace provenn::policy {

/// Bellman equations with one solution: the value of a state is the optimum, over its choices, of
/// the gain and the expected next value. No branch leads to its own state. A scheduler that never
/// comes to state 0 or 1 is infinitely bad, and from each state there is one that does.
struct Equations {
  Mdp mdp;
  Optimum optimum = Optimum::greatest;
  Gains gains{};  ///< One for each choice, or none at all.
  /// The values of states 0 and 1, which have no choice. No branch leads to an infinite one.
  std::array<Extended, 2> ends{};
  Interval range{0, 1};  ///< It has the values of all other states.
  Indices state_of{};    ///< What each state of the original MDP has become.
  /// Where each strongly connected component ends. The first begins at 2, and each leads only to
  /// itself and to earlier ones.
  Indices component_ends{};
};

// These reduce a question by graph analysis alone. They find the values that are 0, 1 or infinite,
// and collapse the end components that gain nothing (de Alfaro 1997; Haddad and Monmege 2014).

/// The probability of the runs, or if `is_negated` of all others.
Equations equations_of_probability(const Mdp& mdp, const Until& runs, bool is_negated,
                                   Optimum optimum, Context& context);

/// The expected gain until the target. It is infinite for a scheduler that may miss the target.
/// Throws `UnanswerableProperty`, with `place`, if one may and some gain is negative.
Equations equations_of_reward(const Mdp& mdp, const Gains& gains, const Flags& target,
                              Optimum optimum, const std::string& place, Context& context);

/// The expected gain of a whole run, which ends at a state without choices. Throws
/// `UnanswerableProperty`, with `place`, if gains of both signs may go on for ever.
Equations equations_of_total(const Mdp& mdp, const Gains& gains, Optimum optimum,
                             const std::string& place, Context& context);

}  // namespace provenn::policy
