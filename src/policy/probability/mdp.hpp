#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/jani/model.hpp"

namespace provenn::policy {

using jani::Optimum;

/// A Markov decision process with exact probabilities. A state's value is the least or the greatest
/// probability of reaching a target from it. It is built one state after another.
struct Mdp {
  struct Branch {
    std::uint32_t target = 0;
    std::uint32_t weight = 0;  ///< An index into `weights`, which are positive.
  };

  std::size_t states() const { return is_target.size(); }
  std::size_t choices() const { return branches_from.size() - 1; }
  std::span<const Branch> branches_of(std::size_t choice) const {
    return {branches.data() + branches_from[choice], branches.data() + branches_from[choice + 1]};
  }

  std::uint32_t weight_of(const Rational& probability);
  void end_choice() { branches_from.push_back(branches.size()); }
  /// A target must have no choice.
  void end_state(bool target) {
    choices_from.push_back(choices());
    is_target.push_back(target);
  }

  std::vector<bool> is_target{};
  std::vector<std::size_t> choices_from{0};
  std::vector<std::size_t> branches_from{0};
  std::vector<Branch> branches{};
  std::vector<Rational> weights{};
  std::map<Rational, std::uint32_t> weight_numbers{};
};

/// An MDP with the same values, whose equations have one solution. State 0 stands for all states of
/// value 0, and state 1 for those of value 1; every scheduler reaches one of the two.
struct ReducedMdp {
  Mdp mdp{};
  std::vector<std::uint32_t> state_of{};  ///< What each state of the original MDP has become.
  /// Where each strongly connected component ends. The first begins at 2, and each leads only to
  /// itself and to earlier ones.
  std::vector<std::uint32_t> component_ends{};
};

/// Reduces an MDP by graph analysis alone: it finds the values 0 and 1, and collapses the maximal
/// end components (de Alfaro 1997; Haddad and Monmege 2014).
ReducedMdp reduce(const Mdp& mdp, Optimum optimum, Context& context);

}  // namespace provenn::policy
