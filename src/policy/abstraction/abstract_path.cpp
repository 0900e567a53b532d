#include "policy/abstraction/abstract_path.hpp"

#include <algorithm>
#include <numeric>

#include "policy/network/scorer.hpp"

namespace provenn::policy {
namespace {

// A start state from which the path's moves are possible, if one is found quickly: their weakest
// precondition is taken from the end back.
State promising_start(Abstraction& abstraction, const AbstractPath& path, Budget& budget) {
  constexpr double most_work = 3e4;
  const Task& task = abstraction.task();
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
  const Solution found = abstraction.tester().test(wanted, first, budget);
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

Walkthrough walk_through(Abstraction& abstraction, const AbstractPath& path, Budget& budget) {
  const Task& task = abstraction.task();
  Chooser chooser(task, budget.context());
  // A witness gives up its differences in the widest slots first: they are the dearest to track.
  std::vector<Slot> slots(task.width());
  std::iota(slots.begin(), slots.end(), 0);
  std::ranges::stable_sort(
      slots, {}, [&](Slot slot) { return task.domain[slot].lower - task.domain[slot].upper; });

  Walkthrough walk{.start = promising_start(abstraction, path, budget)};
  Run run;
  State state = walk.start;
  if (state.empty()) return walk;
  for (const Arc& arc : path.arcs) {
    const Transition& transition = arc.transition();
    const Output output = abstraction.rules()[transition.rule].output;
    const std::optional<StateSet> takers = abstraction.takers(arc);
    const auto takes_it = [&](const State& candidate) {
      budget.spend(2000 + (task.scorer ? 8 * task.scorer->work() : 0));
      return takers && takers->contains(candidate) &&
             (output == no_output || chooser.choose(candidate).front() == output);
    };
    if (!takes_it(state)) {
      State witness = transition.witness;
      for (const Slot slot : slots) {
        if (witness.empty() || witness[slot] == state[slot]) continue;
        const std::int32_t own = std::exchange(witness[slot], state[slot]);
        if (!takes_it(witness)) witness[slot] = own;
      }
      walk.flaws.push_back({arc, std::move(state), witness});
      if (witness.empty()) return walk;
      state = std::move(witness);
    }
    run.states.push_back(state);
    const Move& move = abstraction.move(transition);
    run.ending = move.ending;
    if (move.outcome != nullptr) task.model.apply(*move.outcome, run.states.back(), state);
  }
  if (walk.flaws.empty()) walk.run = std::move(run);
  return walk;
}

}  // namespace provenn::policy
