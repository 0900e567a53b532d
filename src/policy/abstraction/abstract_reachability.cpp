#include "policy/abstraction/abstract_reachability.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/parameters.hpp"
#include "policy/abstraction/abstract_path.hpp"
#include "policy/explicit/explicit_search.hpp"

namespace provenn::policy {

std::vector<AbstractState*> explore_fully(Abstraction& abstraction, Patience patience,
                                          Context& context) {
  constexpr std::uint32_t this_search = -1;
  Budget budget(context);
  for (Output output = 0; output < std::ssize(abstraction.task().applicable); ++output) {
    abstraction.watch(output);
  }
  std::vector<AbstractState*> reached;
  const auto reach = [&](CellId cell, AbstractState* from, std::uint32_t via) {
    AbstractState& state = abstraction.state(cell);
    if (std::exchange(state.search, this_search) == this_search) return;
    state.from = from;
    state.via = via;
    reached.push_back(&state);
  };
  const std::vector<AbstractStart>& starts = abstraction.starts(budget);
  for (std::uint32_t i = 0; i < starts.size(); ++i) reach(starts[i].cell, nullptr, i);

  for (std::size_t next = 0; next < reached.size();) {
    const std::size_t count =
        std::min(reached.size() - next, context.parameters().abstraction_batch);
    const auto some = std::span(reached).subspan(next, count);
    next += some.size();
    abstraction.expand(some, budget);
    std::vector<Arc> arcs;
    std::vector<Arc> untested;
    for (AbstractState* source : some) {
      for (std::uint32_t i = 0; i < source->transitions.size(); ++i) {
        arcs.push_back({source, i});
        if (source->transitions[i].status == AbstractTransition::Status::untested)
          untested.push_back({source, i});
      }
    }
    abstraction.test(untested, patience, budget);
    for (const Arc& arc : arcs) {
      const AbstractTransition& each = arc.transition();
      if (each.status == AbstractTransition::Status::refuted || each.target == no_cell) continue;
      reach(each.target, arc.source, arc.index);
    }
  }
  return reached;
}

Conclusion conclude_from(Abstraction& abstraction, const std::vector<AbstractState*>& reached,
                         Context& context) {
  std::size_t transitions = 0;
  std::vector<Arc> unsafe;
  std::vector<Arc> faults;
  for (AbstractState* source : reached) {
    context.check();
    std::set<CellId> targets;
    for (std::uint32_t i = 0; i < source->transitions.size(); ++i) {
      const AbstractTransition& each = source->transitions[i];
      if (each.status == AbstractTransition::Status::refuted) continue;
      const Ending ending = abstraction.move(each).ending;
      if (ending == Ending::none) targets.insert(each.target);
      if (ending != Ending::none)
        (ending == Ending::fault ? faults : unsafe).push_back({source, i});
    }
    transitions += targets.size();
  }
  const std::size_t predicates = abstraction.partition().predicates();
  context.count("abstract_start_states",
                std::ranges::count(reached, nullptr, &AbstractState::from));
  context.count("abstract_states", reached.size());
  context.count("abstract_transitions", transitions);
  context.count("predicates", predicates);

  const std::size_t most_tries = context.parameters().abstraction_path_tries;
  Budget budget(context);
  const std::vector<AbstractStart>& starts = abstraction.starts(budget);
  std::vector<State> witnesses;
  for (const std::vector<Arc>* endings : {&unsafe, &faults}) {
    for (const Arc& arc : std::span(*endings).first(std::min(endings->size(), most_tries))) {
      Concretisation attempt = concretise(abstraction, path_to(arc, starts), budget);
      if (attempt.run) return {.run = std::move(attempt.run), .method = "abstraction"};
      if (!attempt.start.empty()) witnesses.push_back(std::move(attempt.start));
    }
  }
  if (!unsafe.empty()) {
    for (const AbstractStart& start : starts) {
      if (!start.witness.empty()) witnesses.push_back(start.witness);
    }
    const double work = context.parameters().abstraction_search_work;
    if (auto run = search_from(abstraction.task(), witnesses, work, context)) {
      return {.run = std::move(run), .method = "abstraction"};
    }
    return {.undecided =
                "the abstraction reaches an unsafe state, by paths that may be spurious; "
                "add predicates, or use --method cegar",
            .method = "abstraction"};
  }
  if (!faults.empty()) {
    context.warn(
        "the predicates do not rule out a modelling error, such as an assignment out of bounds; "
        "the answer is for the runs without one");
  }
  return {.argument = fmt::format("{} abstract states, over {} predicates, are closed and safe",
                                  reached.size(), predicates),
          .method = "abstraction"};
}

bool may_fault(const Abstraction& abstraction, const std::vector<AbstractState*>& reached) {
  return std::ranges::any_of(reached, [&](const AbstractState* state) {
    return std::ranges::any_of(state->transitions, [&](const AbstractTransition& each) {
      return each.status != AbstractTransition::Status::refuted &&
             abstraction.move(each).ending == Ending::fault;
    });
  });
}

}  // namespace provenn::policy
