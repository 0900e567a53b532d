#pragma once

#include <optional>
#include <vector>

#include "policy/abstraction/abstraction.hpp"
#include "policy/probability/mdp.hpp"

namespace provenn::policy {

/// Which probability of reaching an unsafe state is asked for.
struct ProbabilityQuestion {
  Optimum over_choices = Optimum::greatest;
  /// If this is empty, the bounds must hold for each start state.
  std::optional<Optimum> over_starts = Optimum::greatest;
  /// The work goes on, exactly if need be, until the probability is compared with this.
  std::optional<Rational> threshold{};
  std::vector<State> first_starts{};  ///< Start states to explore before the others.
  std::size_t most_states = -1;
};

/// What is known of a probability so far. It stays true when a limit ends the work.
struct ProbabilityBounds {
  Interval bounds{0, 1};
  /// The sign of the probability less the threshold, where the bounds alone do not tell it.
  std::optional<int> side{};
  bool is_finished = false;
  std::optional<Run> fault{};  ///< A modelling error that was met, which ends the work.
};

/// Bounds the probability on the explicit state space. It solves what it has from time to time, so
/// that a space that is too large still gives bounds.
void bound_explicitly(const SafetyTask& task, const ProbabilityQuestion& question,
                      ProbabilityBounds& found, Context& context);

/// An upper bound on the greatest probability, from an abstraction that was explored fully. After
/// each outcome, an adversary chooses among the abstract states that it may lead to.
double bound_abstractly(Abstraction& abstraction, const std::vector<AbstractState*>& reached,
                        Context& context);

}  // namespace provenn::policy
