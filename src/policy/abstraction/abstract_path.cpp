#include "policy/abstraction/abstract_path.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>

#include "base/parameters.hpp"
#include "policy/network/scorer.hpp"

namespace provenn::policy {
namespace {

// A start state from which the path's moves are possible, if one is found quickly: their weakest
// precondition is taken from the end back.
State promising_start(Abstraction& abstraction, const AbstractPath& path, Budget& budget) {
  const double most_work = budget.context().parameters().cegar_precondition_work;
  const SafetyTask& task = abstraction.task();
  StateSet wanted(task.domain);
  for (auto arc = path.arcs.rbegin(); arc != path.arcs.rend(); ++arc) {
    budget.spend(4 * wanted.work());
    const Move& move = abstraction.move(arc->transition());
    StateSet before = arc + 1 == path.arcs.rend() ? path.start.states : StateSet(task.domain);
    if (wanted.work() > most_work || !before.restrict(move.guard) ||
        !before.restrict(abstraction.rules()[arc->transition().rule].guard) ||
        (move.outcome && !restrict_to_preimage(before, move.outcome->assignments, wanted))) {
      return path.start.witness;
    }
    wanted = std::move(before);
  }
  const Output first = abstraction.rules()[path.arcs.front().transition().rule].output;
  abstraction.tester().focus(wanted.box(), path.start.cell, Patience::brief);
  const SatResult found = abstraction.tester().test(wanted, first, budget);
  return found.exists == Truth::yes ? found.witness : path.start.witness;
}

}  // namespace

AbstractPath path_to(const Arc& last, const std::vector<AbstractStart>& starts) {
  AbstractPath path{.arcs = {last}};
  const AbstractState* at = last.source;
  for (; at->from != nullptr; at = at->from) path.arcs.push_back({at->from, at->via});
  path.start = starts[at->via];
  std::ranges::reverse(path.arcs);
  return path;
}

Concretisation concretise(Abstraction& abstraction, const AbstractPath& path, Budget& budget) {
  assert(!path.arcs.empty());
  const SafetyTask& task = abstraction.task();
  Chooser chooser(task, budget.context());
  // A flaw's witness is moved towards the run's state, slot by slot, while it still takes the arc.
  // The widest slots go first, since predicates on them multiply the abstract states most.
  std::vector<Slot> slots(task.width());
  std::iota(slots.begin(), slots.end(), 0);
  std::ranges::stable_sort(
      slots, {}, [&](Slot slot) { return task.domain[slot].lower - task.domain[slot].upper; });

  Concretisation attempt{.start = promising_start(abstraction, path, budget)};
  Run run;
  State state = attempt.start;
  if (state.empty()) return attempt;
  for (const Arc& arc : path.arcs) {
    const AbstractTransition& transition = arc.transition();
    const Output output = abstraction.rules()[transition.rule].output;
    const std::optional<StateSet> enabling_states = abstraction.enabling_states(arc);
    const auto takes_it = [&](const State& candidate) {
      budget.spend(2e4 + (task.scorer ? 8 * task.scorer->work() : 0));
      return enabling_states && enabling_states->contains(candidate) &&
             (output == no_output || chooser.choose(candidate).front() == output);
    };
    if (!takes_it(state)) {
      State witness = transition.witness;
      for (const Slot slot : slots) {
        if (witness.empty() || witness[slot] == state[slot]) continue;
        const std::int32_t own = std::exchange(witness[slot], state[slot]);
        if (!takes_it(witness)) witness[slot] = own;
      }
      attempt.flaws.push_back({arc, std::move(state), witness});
      if (witness.empty()) return attempt;
      state = std::move(witness);
    }
    run.states.push_back(state);
    const Move& move = abstraction.move(transition);
    run.ending = move.ending;
    if (move.outcome != nullptr) task.model.apply(*move.outcome, run.states.back(), state);
  }
  if (attempt.flaws.empty()) attempt.run = std::move(run);
  return attempt;
}

}  // namespace provenn::policy
