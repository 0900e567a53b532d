#pragma once

#include <optional>
#include <vector>

#include "policy/abstraction/abstraction.hpp"
#include "policy/probability/mdp.hpp"

namespace provenn::policy {

struct Exploration {
  std::vector<State> first_starts{};  ///< Start states to explore before the others.
  std::size_t most_states = -1;
};

/// What is known of a query so far. It stays true when a limit ends the work.
struct Findings {
  Interval bounds = Interval::whole();  ///< On the number that the query shows.
  bool is_finished = false;
  bool is_met = true;  ///< Once it is finished: the query is a number, or a condition that holds.
  std::optional<Run> witness{};  ///< A run that shows why the condition holds, or does not.
  /// If that run goes on for ever, the step that its last one repeats. If that is the last one
  /// itself, nothing fires there.
  std::optional<std::size_t> loops_to{};
  std::optional<Run> fault{};  ///< A modelling error that was met, which ends the work.
};

/// The greatest probability, over the start states, of a run that is not safe for the task.
jani::PctlQuery query_of_risk();

/// Answers a query on the explicit state space. It checks what it has from time to time, so that a
/// space that is too large still gives bounds, and may even give the answer.
void check_explicitly(const SafetyTask& task, const jani::PctlQuery& query, const Exploration& how,
                      Findings& found, Context& context);

/// An upper bound on the greatest probability, from an abstraction that was explored fully. After
/// each outcome, an adversary chooses among the abstract states that it may lead to.
double bound_abstractly(Abstraction& abstraction, const std::vector<AbstractState*>& reached,
                        Context& context);

}  // namespace provenn::policy
