#include "policy/safety_game.hpp"

#include <algorithm>
#include <cassert>
#include <map>
#include <utility>

#include "model/jani/transitions.hpp"
#include "policy/network/scorer.hpp"

namespace provenn::policy {

SafetyGame::SafetyGame(const SafetyTask& task, Context& context)
    : task_(task),
      context_(context),
      free_(task.model, nullptr, {}, task.unsafe, {.terminal = task.semantics.terminal}, context),
      guards_(free_, context),
      expander_(free_, guards_, context),
      chooser_(task, context),
      packing_(task.domain),
      ids_(packing_.words(), 1, context) {}

SafetyGame::Id SafetyGame::find(StateView state) {
  std::vector<Word> packed;
  packing_.pack(state, packed);
  const auto [id, is_new] = ids_.insert(packed.data(), ids_.hash(packed.data()));
  work_ += 1000 + 30 * static_cast<double>(state.size());
  if (!is_new) return *id;
  *id = static_cast<Id>(positions_.size());
  Position& added = positions_.emplace_back(Position{std::move(packed)});
  work_ += 1500 + 30 * (task_.unsafe->cost + task_.semantics.terminal->cost);
  if (holds(task_.unsafe, state)) {
    added.status = Status::lost;
  } else if (holds(task_.semantics.terminal, state)) {
    added.status = Status::safe;
  }
  added.is_expanded = added.status != Status::open;
  return *id;
}

void SafetyGame::expand(Id id) {
  Position& position = positions_[id];
  if (position.is_expanded) return;
  State state;
  packing_.unpack(position.packed.data(), state);
  position.moves = list_moves(state);
  position.is_expanded = true;
}

// A move that may be a modelling error is left out, so a state with no move is lost.
std::vector<SafetyGame::Move> SafetyGame::list_moves(StateView state) {
  struct Outcomes {
    std::vector<Id> states{};
    bool may_fail = false;
  };
  Outcomes forced;
  std::map<std::size_t, Outcomes> by_action;
  const auto outcomes_of = [&](std::optional<std::size_t> action) -> Outcomes& {
    const bool is_picked =
        action && (task_.policy == nullptr || task_.controller_of(action) != no_output);
    return is_picked ? by_action[*action] : forced;
  };
  expander_.expand(state);
  work_ += 5000 + expander_.work();
  if (expander_.ending(0) != Ending::fault) {
    for (std::size_t i = 0; i < expander_.branches().size(); ++i) {
      const jani::Sync& fired = task_.model.syncs[expander_.branches()[i].fired];
      outcomes_of(fired.action).states.push_back(find(expander_.successor(i)));
    }
  } else {
    // The expander does not say which action is at fault.
    work_ += 1000 * static_cast<double>(task_.model.edges.size());
    for (const jani::Transition& each : transitions(task_.model, state, context_)) {
      Outcomes& outcomes = outcomes_of(each.action);
      for (const jani::Successor& next : each.successors) {
        outcomes.may_fail |= !next.error.empty();
        if (next.error.empty()) outcomes.states.push_back(find(next.state));
      }
    }
  }

  std::vector<Move> moves;
  if (forced.may_fail) return moves;
  const bool may_stall = task_.policy != nullptr && !task_.semantics.applicability_filter;
  const auto policy_stalls = [&] {
    if (!may_stall || by_action.size() == task_.outputs()) return false;
    work_ += 5000 + 2 * task_.scorer->work();
    return !by_action.contains(task_.policy->actions[chooser_.choose(state).front()]);
  };
  const bool must_move = may_stall && task_.semantics.stall_is_unsafe && forced.states.empty();
  if (!must_move && (by_action.empty() || policy_stalls())) {
    moves.push_back({std::nullopt, forced.states});
  }
  for (auto& [action, outcomes] : by_action) {
    if (outcomes.may_fail) continue;
    outcomes.states.insert(outcomes.states.end(), forced.states.begin(), forced.states.end());
    work_ += 20 * static_cast<double>(outcomes.states.size());
    moves.push_back({action, std::move(outcomes.states)});
  }
  return moves;
}

bool SafetyGame::loses(const Move& move) const {
  return std::ranges::any_of(move.successors,
                             [&](Id next) { return positions_[next].status == Status::lost; });
}

void SafetyGame::assume(Id id) {
  if (positions_[id].status != Status::open) return;
  positions_[id].status = Status::assumed;
  assumed_.push_back(id);
  pending_.push_back(id);
}

// A strategy closes soonest if it keeps to states that it has already, so that move goes first.
void SafetyGame::revise(Id id) {
  Position& position = positions_[id];
  if (position.status != Status::assumed) return;
  expand(id);
  work_ += 500;
  if (position.chosen != nullptr && !loses(*position.chosen)) return;
  position.chosen = nullptr;
  std::ptrdiff_t fewest = 0;
  for (const Move& move : position.moves) {
    work_ += 100 * static_cast<double>(move.successors.size());
    const std::ptrdiff_t unseen = std::ranges::count_if(
        move.successors, [&](Id next) { return positions_[next].status == Status::open; });
    if (loses(move) || (position.chosen != nullptr && unseen >= fewest)) continue;
    position.chosen = &move;
    fewest = unseen;
  }
  if (position.chosen == nullptr) {
    position.status = Status::lost;
    pending_.insert(pending_.end(), position.dependents.begin(), position.dependents.end());
    return;
  }
  for (const Id next : position.chosen->successors) {
    assume(next);
    if (positions_[next].status == Status::assumed) positions_[next].dependents.push_back(id);
  }
}

std::vector<std::size_t> SafetyGame::actions_in(StateView state, Budget& budget) {
  budget.spend(std::exchange(work_, 0));
  const Id id = find(state);
  expand(id);
  std::vector<std::size_t> actions;
  for (const Move& move : positions_[id].moves) {
    if (move.action && !loses(move)) actions.push_back(*move.action);
  }
  return actions;
}

// A state is lost only once each of its moves has a lost successor, which is a proof by induction.
// When nothing is pending, each assumed state has a move whose successors are all assumed or safe.
// Those moves are a strategy that never leaves these states, so they are all safe.
Truth SafetyGame::is_safe(StateView state, std::size_t action, double most_work, Budget& budget) {
  const std::vector<Move>& moves = positions_[find(state)].moves;
  const auto move = std::ranges::find(moves, action, &Move::action);
  assert(move != moves.end());
  for (const Id next : move->successors) assume(next);
  const double reserve = std::max(0.0, budget.left() - most_work);
  while (!pending_.empty() && !loses(*move) && budget.left() > reserve) {
    const Id id = pending_.back();
    pending_.pop_back();
    revise(id);
    budget.spend(std::exchange(work_, 0) + 30 * static_cast<double>(move->successors.size()));
  }
  const Truth answer = loses(*move) ? Truth::no : pending_.empty() ? Truth::yes : Truth::open;
  for (const Id id : std::exchange(assumed_, {})) {
    Position& position = positions_[id];
    if (position.status == Status::assumed) {
      position.status = pending_.empty() ? Status::safe : Status::open;
    }
    position.chosen = nullptr;
    position.dependents = {};
  }
  pending_.clear();
  return answer;
}

}  // namespace provenn::policy
