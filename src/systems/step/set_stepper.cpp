#include "systems/step/set_stepper.hpp"

#include <cassert>
#include <utility>

#include "systems/step/stepper.hpp"

namespace provenn::systems {

SetStepper::SetStepper(const Task& task, std::vector<std::size_t> slots)
    : task_(task),
      slots_(std::move(slots)),
      arithmetic_(task),
      evaluator_(task.system, arithmetic_, &arithmetic_) {}

Successors SetStepper::start(std::span<const Interval> shares, Monomials monomials) {
  return explore({.bounds = {.symbols = monomials.symbols(), .monomials = monomials}}, std::nullopt,
                 shares);
}

Successors SetStepper::step(const AbstractState& state, std::size_t step,
                            std::span<const Interval> shares) {
  assert(state.fixed.size() == slots_.size() && state.bounds.rows.size() == slots_.size());
  return explore(state, step, shares);
}

bool SetStepper::passes(const Checks& checks, Successors& found) {
  const Check* const stop = evaluator_.stop(checks);
  found.may_fail |= stop != nullptr && stop->kind == Check::Kind::fault && !arithmetic_.is_void();
  return stop == nullptr;
}

// Follows `Evaluator::judge`. What must be kept is judged on a detour: the runs that go on may then
// include some that break it, but those are reported.
bool SetStepper::stays_pending(std::size_t step, Successors& found) {
  const Property& property = task_.property;
  if (step < property.first) return true;
  if (const auto& goal = property.goal_at(step)) {
    if (!passes(goal->checks, found) || evaluator_.truth(goal->truth)) return false;
    found.may_fail |= step == property.last && !arithmetic_.is_void();
    if (step == property.last) return false;
  }
  if (const auto& keep = property.keep_at(step)) {
    if (!passes(keep->checks, found)) return false;
    if (arithmetic_.takes_detour()) {
      const bool is_kept = evaluator_.truth(keep->truth);
      found.may_fail |= !is_kept && !arithmetic_.is_void();
      if (!arithmetic_.ends_detour_whole() || !is_kept) return false;
    }
  }
  return step != property.last;
}

void SetStepper::go_onward(const Stage& stage, Successors& found) {
  SetArithmetic::Numbers next;
  next.reserve(slots_.size());
  for (const std::size_t slot : slots_) next.push_back(evaluator_.number(stage.next[slot]));
  if (arithmetic_.is_void()) return;
  const Zonotope& set = found.onward.emplace_back(arithmetic_.project(next)).bounds;
  for (std::size_t pick = found.effects.size(); pick < stage.picks.size(); ++pick) {
    Vector& effect = found.effects.emplace_back();
    const std::optional<std::size_t> symbol = arithmetic_.symbol_of_pick(pick);
    if (!symbol) continue;
    for (const AffineForm& row : set.rows)
      effect.push_back(*symbol < row.weights.size() ? row.weights[*symbol] : 0);
  }
}

Successors SetStepper::explore(const AbstractState& state, std::optional<std::size_t> step,
                               std::span<const Interval> shares) {
  const Stage& stage = step ? task_.system.step : task_.system.start;
  const SetArithmetic::Numbers coordinates = arithmetic_.begin(stage, state, shares);
  SetArithmetic::Numbers numbers(task_.system.slots.size(), arithmetic_.filler());
  for (std::size_t i = 0; i < coordinates.size(); ++i) numbers[slots_[i]] = coordinates[i];
  evaluator_.enter(std::move(numbers));

  Successors found;
  std::size_t ways = 0;
  do {
    task_.context.check();
    if (++ways > most_ways) throw TooManyCases();
    evaluator_.restart();
    if (passes(stage.checks, found) && (!step || stays_pending(*step, found)) &&
        passes(stage.late_checks, found)) {
      go_onward(stage, found);
    }
  } while (arithmetic_.advance());
  found.gap_blame = arithmetic_.gap_blame();
  return found;
}

}  // namespace provenn::systems
