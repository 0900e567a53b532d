#include "policy/abstraction/abstraction.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "base/team.hpp"
#include "model/jani/poller.hpp"
#include "policy/states/conservation.hpp"
#include "policy/states/start_states.hpp"

namespace provenn::policy {

Abstraction::Abstraction(const SafetyTask& task, Within whole, const Enhancements& enhancements,
                         Patience patience, Context& context)
    : task_(task),
      enhancements_(enhancements),
      patience_(patience),
      rules_(rules_of(task, context)),
      guards_(rules_, context),
      partition_(whole == Within::laws ? conserved_states(task, rules_, context)
                                       : StateSet(task.domain)),
      watched_(task.outputs()) {
  const int threads = enhancements.parallel ? context.threads() : 1;
  for (int i = 0; i < threads; ++i) testers_.emplace_back(task, enhancements, context);
  for (StateSet& set : start_sets(task, context)) {
    unsorted_starts_.push_back({.states = std::move(set)});
  }
  // Locations are always told apart.
  for (Slot slot = 0; slot < task.width(); ++slot) {
    const auto places = std::ssize(task.model.variables[slot].locations);
    for (Integer last = 0; last + 1 < places; ++last) {
      context.check();
      partition_.split_everywhere(up_to(slot, last));
    }
  }
}

AbstractState& Abstraction::state(CellId cell) {
  if (state_of_.size() <= cell) state_of_.resize(partition_.size());
  if (state_of_[cell] != nullptr) return *state_of_[cell];
  AbstractState& added = states_.emplace_back();
  added.cell = cell;
  CellId above = partition_.parent(cell);
  while (above != no_cell && state_of_[above] == nullptr) above = partition_.parent(above);
  if (above != no_cell) {
    const AbstractState& coarser = *state_of_[above];
    added.coarser = coarser.is_expanded ? &coarser : coarser.coarser;
    added.distance = coarser.distance;
  }
  state_of_[cell] = &added;
  return added;
}

const std::vector<AbstractStart>& Abstraction::starts(Budget& budget) {
  const auto stale = std::ranges::stable_partition(
      starts_, [&](const AbstractStart& start) { return partition_.is_leaf(start.cell); });
  std::ranges::move(stale, std::back_inserter(unsorted_starts_));
  starts_.erase(stale.begin(), stale.end());

  for (; !unsorted_starts_.empty(); unsorted_starts_.pop_back()) {
    const AbstractStart& whole = unsorted_starts_.back();
    std::vector<AbstractStart> parts;
    tester().focus(task_.domain, whole.cell, patience_);
    partition_.descend(whole.cell, whole.states, {}, budget,
                       [&](CellId cell, const StateSet& part) {
                         SatResult found{Truth::yes, whole.witness};
                         if (whole.witness.empty() || !part.contains(whole.witness)) {
                           found = tester().test(part, no_output, budget);
                         }
                         if (found.exists != Truth::no)
                           parts.push_back({cell, part, std::move(found.witness)});
                       });
    std::ranges::move(parts, std::back_inserter(starts_));
  }
  return starts_;
}

std::size_t Abstraction::threads_for(std::size_t jobs) const {
  return std::min(testers_.size(), (jobs + 7) / 8);
}

void Abstraction::focus(TransitionTest& tester, const AbstractState& state, const StateSet& set,
                        Patience patience) const {
  tester.focus(set.box(), state.cell, patience);
  const AbstractState* known = state.is_expanded ? &state : state.coarser;
  if (known == nullptr) return;
  for (const AbstractTransition& each : known->transitions) {
    if (each.status != AbstractTransition::Status::witnessed || !set.contains(each.witness))
      continue;
    tester.remember(each.witness, rules_[each.rule].output);
  }
}

void Abstraction::expand(std::span<AbstractState* const> states, Budget& budget) {
  std::vector<AbstractState*> fresh;
  for (AbstractState* state : states) {
    if (state->is_expanded) refresh(*state, budget);
    if (!state->is_expanded) fresh.push_back(state);
  }
  std::vector<std::vector<Enabled>> enabled(fresh.size());
  for_each_index(threads_for(fresh.size()), fresh.size(), [&](std::size_t i, std::size_t member) {
    enabled[i] = enabled_rules(*fresh[i], testers_[member], budget);
  });
  for (std::size_t i = 0; i < fresh.size(); ++i) add_transitions(*fresh[i], enabled[i], budget);
  if (!fresh.empty()) budget.context().add_progress(0, fresh.size());
}

// What is refuted for a coarser state is refuted for its parts.
std::vector<Abstraction::Enabled> Abstraction::enabled_rules(AbstractState& state,
                                                             TransitionTest& tester,
                                                             Budget& budget) {
  std::vector<Enabled> enabled;
  const std::optional<StateSet> set = partition_.states(state.cell);
  if (!set) return enabled;
  budget.spend(3e4 + 200 * static_cast<double>(rules_.size()));
  if (state.coarser != nullptr) state.refuted_rules = state.coarser->refuted_rules;
  std::vector<int> rule_counts(task_.outputs());
  jani::Poller poller(budget.context());
  for (std::uint32_t index = 0; index < rules_.size(); ++index) {
    const Rule& rule = rules_[index];
    if (!guards_.may_hold(index, set->box())) continue;
    poller.count(rule.guard->cost);
    if (std::ranges::binary_search(state.refuted_rules, index)) continue;
    if (auto part = set->where(rule.guard)) {
      budget.spend(2 * part->work());
      enabled.push_back({index, std::move(*part), {Truth::open}});
      if (rule.output != no_output) ++rule_counts[rule.output];
    }
  }
  if (!enhancements_.necessary_conditions) return enabled;

  focus(tester, state, *set, patience_);
  std::vector<bool> is_never_chosen(task_.outputs());
  for (Output output = 0; output < std::ssize(rule_counts); ++output) {
    if (rule_counts[output] < 3 || !is_watched(output)) continue;
    const auto part =
        task_.semantics.applicability_filter ? set->where(task_.applicable[output]) : set;
    is_never_chosen[output] = !part || tester.test(*part, output, budget).exists == Truth::no;
  }
  for (auto& [rule, states, selection] : enabled) {
    const Output output = rules_[rule].output;
    if (!is_watched(output)) continue;
    const bool is_refuted = output != no_output && is_never_chosen[output];
    selection = is_refuted ? SatResult{} : tester.test(states, output, budget);
    if (selection.exists != Truth::no) continue;
    state.refuted_rules.insert(std::ranges::lower_bound(state.refuted_rules, rule), rule);
  }
  std::erase_if(enabled, [](const Enabled& each) { return each.selection.exists == Truth::no; });
  return enabled;
}

void Abstraction::add_transitions(AbstractState& state, const std::vector<Enabled>& enabled,
                                  Budget& budget) {
  std::vector<AbstractTransition> transitions;
  for (const Enabled& each : enabled) {
    const std::vector<Move>& moves = rules_[each.rule].moves;
    for (std::uint32_t index = 0; index < moves.size(); ++index) {
      const auto add = [&](CellId target, const StateSet& part) {
        AbstractTransition& added =
            transitions.emplace_back(AbstractTransition{each.rule, index, target});
        if (each.selection.exists != Truth::yes || !part.contains(each.selection.witness)) return;
        added.status = AbstractTransition::Status::witnessed;
        added.witness = each.selection.witness;
      };
      budget.context().check();
      const std::optional<StateSet> source = each.states.where(moves[index].guard);
      if (!source) continue;
      if (const jani::Outcome* outcome = moves[index].outcome) {
        partition_.descend(Partition::root, *source, outcome->assignments, budget, add);
      } else {
        add(no_cell, *source);
      }
    }
  }
  state.transitions = std::move(transitions);
  state.is_expanded = true;
}

// A transition into a cell that was split becomes transitions into its parts. The witness stays
// with one of them.
void Abstraction::refresh(AbstractState& state, Budget& budget) {
  const auto is_stale = [&](const AbstractTransition& each) {
    return each.status != AbstractTransition::Status::refuted && each.target != no_cell &&
           !partition_.is_leaf(each.target);
  };
  budget.spend(3000 + 1000 * static_cast<double>(state.transitions.size()));
  if (std::ranges::none_of(state.transitions, is_stale)) return;

  std::vector<AbstractTransition> transitions;
  for (std::uint32_t index = 0; index < state.transitions.size(); ++index) {
    const AbstractTransition& old = state.transitions[index];
    if (!is_stale(old)) {
      if (old.status != AbstractTransition::Status::refuted) transitions.push_back(old);
      continue;
    }
    budget.spend(3e4);
    const std::optional<StateSet> source = enabling_states({&state, index});
    if (!source) continue;
    partition_.descend(
        old.target, *source, move(old).outcome->assignments, budget,
        [&](CellId target, const StateSet& part) {
          const bool keeps = !old.witness.empty() && part.contains(old.witness);
          transitions.push_back(keeps ? old : AbstractTransition{old.rule, old.move});
          transitions.back().target = target;
        });
  }
  state.transitions = std::move(transitions);
}

std::optional<StateSet> Abstraction::enabling_states(const Arc& arc) const {
  const AbstractTransition& transition = arc.transition();
  std::optional<StateSet> set = partition_.states(arc.source->cell);
  if (!set || !set->restrict(rules_[transition.rule].guard)) return std::nullopt;
  if (!set->restrict(move(transition).guard)) return std::nullopt;
  if (transition.target == no_cell) return set;
  assert(move(transition).outcome != nullptr);
  const std::optional<StateSet> target = partition_.states(transition.target);
  if (!target || !restrict_to_preimage(*set, move(transition).outcome->assignments, *target)) {
    return std::nullopt;
  }
  return set;
}

void Abstraction::test(std::span<const Arc> arcs, Patience patience, Budget& budget) {
  std::vector<std::span<const Arc>> groups;
  for (std::size_t first = 0, end = 0; first < arcs.size(); first = end) {
    while (end < arcs.size() && arcs[end].source == arcs[first].source) ++end;
    groups.push_back(arcs.subspan(first, end - first));
  }
  for_each_index(threads_for(groups.size()), groups.size(), [&](std::size_t i, std::size_t member) {
    const AbstractState& source = *groups[i].front().source;
    focus(testers_[member], source, *partition_.states(source.cell), patience);
    for (const Arc& arc : groups[i]) {
      budget.spend(4e4);
      AbstractTransition& transition = arc.transition();
      const std::optional<StateSet> set = enabling_states(arc);
      SatResult found;
      if (set) found = testers_[member].test(*set, rules_[transition.rule].output, budget);
      transition.witness = std::move(found.witness);
      transition.status = found.exists == Truth::yes  ? AbstractTransition::Status::witnessed
                          : found.exists == Truth::no ? AbstractTransition::Status::refuted
                                                      : AbstractTransition::Status::open;
    }
  });
  if (!arcs.empty()) budget.context().count("transition_tests", arcs.size());
}

}  // namespace provenn::policy
