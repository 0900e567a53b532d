#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "policy/network/chooser.hpp"
#include "policy/transition/rivals.hpp"

namespace provenn::policy {

/// Decides whether the policy chooses an output in some state of a set, by queries to the engine.
/// The output must be allowed all over the set. It is for one thread.
///
/// A query has only what is linear in the network's inputs: the box, the linear conditions, and
/// that the output beats the rivals that are allowed everywhere. Leaving the rest out only adds
/// points, so a query that holds refutes the set. A counterexample is checked against the rest, as
/// in lazy SMT solving, and if it fails, the set is split so that the next queries say more.
class SelectionTest {
 public:
  /// Decides whether a set has a state, whatever the policy chooses there.
  using Arithmetic = std::function<SatResult(const StateSet&, Budget&)>;

  SelectionTest(const SafetyTask& task, Chooser& chooser, Arithmetic arithmetic)
      : task_(task), chooser_(chooser), bounds_(task), arithmetic_(std::move(arithmetic)) {}

  void focus(const Ranges& box) { bounds_.focus(box); }
  /// Whether the box has so few inputs that `over_integers` just runs the policy on each.
  bool has_few_inputs(const Ranges& box, const Context& context) const;
  /// Shrinks a set of many inputs by bounds alone. Returns false if that refutes it.
  bool may_choose(StateSet& set, Output output, Budget& budget);
  /// The answer is open once the work equals that of bounding the network `most_bounds` times.
  SatResult over_integers(const StateSet& set, Output output, double most_bounds, Budget& budget);
  /// Asks one query over the reals. The answer is open if that has a counterexample whose nearest
  /// state is no witness.
  SatResult over_reals(const StateSet& set, Output output, Budget& budget);

 private:
  SatResult try_each_input(const StateSet& set, Output output, const Rivals& rivals,
                           Budget& budget);
  SatResult try_input(StateSet set, StateView inputs, Output output, Budget& budget);
  Output choice_in(const State& state, Budget& budget);
  Expression split_against(StateView inputs, const StateSet& set, Output output,
                           const Rivals& rivals);

  const SafetyTask& task_;
  Chooser& chooser_;
  RivalBounds bounds_;
  Arithmetic arithmetic_;
  std::vector<std::pair<State, Output>> choices_;
};

}  // namespace provenn::policy
