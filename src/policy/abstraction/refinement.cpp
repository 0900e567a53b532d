#include "policy/abstraction/refinement.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>

#include "base/parameters.hpp"

namespace provenn::policy {
namespace {

// A constraint becomes `sum <= limit` for each of its ends, so that both sides are convex, and so
// that a predicate and its negation are the same.
Expressions predicates_in(const Expression& condition) {
  Expressions atoms;
  list_atoms(condition, atoms);
  Expressions predicates;
  for (const Expression& atom : atoms) {
    if (atom->kind != jani::Kind::constraint) {
      predicates.push_back(atom);
      continue;
    }
    const Expression sum({.kind = jani::Kind::linear, .sum = atom->sum});
    const auto [lower, upper] = atom->range;
    if (lower != -jani::unbounded) predicates.push_back(within(sum, {.upper = lower - 1}));
    if (upper != jani::unbounded) predicates.push_back(within(sum, {.upper = upper}));
  }
  return predicates;
}

bool separates(const Expression& predicate, const Flaw& flaw) {
  return holds(predicate, flaw.state) != holds(predicate, flaw.witness);
}

}  // namespace

Refiner::Refiner(Abstraction& abstraction, const Expressions& hints, Context& context)
    : abstraction_(abstraction),
      context_(context),
      is_read_by_unsafe_(abstraction.task().width()),
      splits_(abstraction.task().width()) {
  mark_slots(abstraction.task().unsafe, is_read_by_unsafe_);
  for (const Rule& rule : abstraction.rules()) {
    add_native(rule.guard);
    for (const Move& move : rule.moves) add_native(move.guard);
  }
  for (const Expression& hint : hints) add_native(hint);
  const Integer few_values = context.parameters().cegar_tracked_width;
  for (Slot slot = 0; slot < splits_.size(); ++slot) {
    const auto [lower, upper] = abstraction.task().domain[slot];
    if (!is_read_by_unsafe_[slot] || upper - lower > few_values) continue;
    for (Integer last = lower; last < upper; ++last) add_native(up_to(slot, last));
  }
}

void Refiner::add_native(const Expression& condition) {
  context_.check();
  for (const Expression& predicate : predicates_in(condition)) {
    if (native_.insert(predicate).second) native_in_order_.push_back(predicate);
  }
}

bool Refiner::is_native(const Expression& predicate) const {
  return native_.contains(predicate) ||
         (predicate.is_bound() && is_read_by_unsafe_[predicate->sum.front().slot]);
}

// If the state's value is outside the range that enables the arc, that range's end is a weakest
// precondition. If it is inside, the policy is the cause, and the split is between the state and
// the witness.
Expression Refiner::separator_on(Slot slot, const Flaw& flaw, Range allowed) const {
  const Integer value = flaw.state[slot];
  const auto [low, high] = std::minmax(flaw.state[slot], flaw.witness[slot]);
  Integer last = std::midpoint<Integer>(low, high);
  if (!allowed.contains(value)) last = value < allowed.lower ? allowed.lower - 1 : allowed.upper;
  Expression own = up_to(slot, last);
  if (is_native(own)) return own;
  const auto native = std::ranges::find_if(native_in_order_, [&](const Expression& each) {
    return each.is_bound() && each->sum.front().slot == slot && separates(each, flaw);
  });
  return native != native_in_order_.end() ? *native : own;
}

Expressions Refiner::separators(const Flaw& flaw) const {
  context_.check();
  if (flaw.witness.empty()) return blind_separators(flaw);
  const StateSet enabling_states = *abstraction_.enabling_states(flaw.arc);
  Expressions found;
  for (const Expression& condition : enabling_states.conditions()) {
    if (holds(condition, flaw.state)) continue;
    std::ranges::copy_if(predicates_in(condition), std::back_inserter(found),
                         [&](const Expression& each) { return separates(each, flaw); });
  }
  for (Slot slot = 0; slot < flaw.state.size(); ++slot) {
    if (flaw.state[slot] == flaw.witness[slot]) continue;
    found.push_back(separator_on(slot, flaw, enabling_states.box()[slot]));
  }
  return found;
}

// A flaw has no witness if its test was too hard. Any split makes that easier.
Expressions Refiner::blind_separators(const Flaw& flaw) const {
  const SafetyTask& task = abstraction_.task();
  const StateSet cell = *abstraction_.partition().states(flaw.arc.source->cell);
  const auto open = std::ranges::find_if(
      native_in_order_, [&](const Expression& each) { return cell.decides(each) == Truth::open; });
  if (open != native_in_order_.end()) return {*open};

  const bool has_free_input = task.count_inputs(cell.box()) > 1;
  return {
      halve_widest(has_free_input ? task.is_input : std::vector(task.width(), true), cell.box())};
}

bool Refiner::refine_natively(const std::vector<Flaw>& flaws) {
  bool refined = false;
  for (const Flaw& flaw : flaws) {
    for (const Expression& predicate : separators(flaw)) {
      if (!is_native(predicate)) continue;
      split(flaw, predicate);
      refined = true;
    }
  }
  return refined;
}

// Slots that are tracked already are the cheapest to track further.
void Refiner::refine(const std::vector<Flaw>& flaws) {
  const Flaw* best_flaw = nullptr;
  Expression best;
  int best_score = -1;
  for (const Flaw& flaw : flaws) {
    for (const Expression& predicate : separators(flaw)) {
      const int score = predicate.is_bound() ? splits_[predicate->sum.front().slot] : 1 << 30;
      if (score <= best_score) continue;
      best_flaw = &flaw;
      best = predicate;
      best_score = score;
    }
  }
  assert(best_flaw != nullptr);
  split(*best_flaw, best);
}

// A predicate first splits only the cell that needs it. What many cells need splits them all, which
// saves a search for each. A slot's native predicates go together: a slot that is half tracked lets
// in many abstract states that no run reaches.
void Refiner::split(const Flaw& flaw, const Expression& predicate) {
  const Parameters& parameters = context_.parameters();
  context_.check();
  Partition& partition = abstraction_.partition();
  partition.split_around(flaw.arc.source->cell, flaw.state, predicate);
  if (++uses_[predicate] > parameters.cegar_local_uses) partition.split_everywhere(predicate);
  if (!predicate.is_bound()) return;

  const Slot slot = predicate->sum.front().slot;
  if (++splits_[slot] <= parameters.cegar_local_splits || !is_native(predicate)) return;
  partition.split_everywhere(predicate);
  for (const Expression& each : native_in_order_) {
    if (each.is_bound() && each->sum.front().slot == slot) partition.split_everywhere(each);
  }
}

}  // namespace provenn::policy
