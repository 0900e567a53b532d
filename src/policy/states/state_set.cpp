#include "policy/states/state_set.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/parameters.hpp"

namespace provenn::policy {

using jani::Kind;

bool StateSet::restrict(const Expression& condition) {
  return add(simplify(condition, box_)) && propagate();
}

bool StateSet::restrict(Slot slot, Range range) {
  return narrow(slot, range) && (!shrunk_ || propagate());
}

bool StateSet::restrict(const Ranges& box) {
  for (Slot slot = 0; slot < box.size(); ++slot) {
    if (!narrow(slot, box[slot])) return false;
  }
  return !shrunk_ || propagate();
}

std::optional<StateSet> StateSet::where(const Expression& condition) const {
  const Expression simplified = simplify(condition, box_);
  if (simplified.is_false()) return std::nullopt;
  std::optional<StateSet> part = *this;
  if (!simplified.is_true() && !(part->add(simplified) && part->propagate())) return std::nullopt;
  return part;
}

bool StateSet::contains(StateView state) const {
  for (Slot slot = 0; slot < box_.size(); ++slot) {
    if (!box_[slot].contains(state[slot])) return false;
  }
  return std::ranges::all_of(conditions_, [&](const auto& each) { return holds(each, state); });
}

Truth StateSet::decides(const Expression& condition) const {
  const Truth on_box = truth_on(condition, box_);
  if (on_box != Truth::open) return on_box;
  for (const Expression& known : conditions_) {
    if (known == condition) return Truth::yes;
    if (known->kind != Kind::constraint || known->sum != condition->sum) continue;
    if (condition->range.contains(known->range)) return Truth::yes;
    const auto [lower, upper] = condition->range;
    if (known->range.lower > upper || known->range.upper < lower) return Truth::no;
  }
  return Truth::open;
}

double StateSet::work() const {
  double work = 1e3;
  for (const Expression& condition : conditions_) work += 400 + 150 * condition->size;
  return work;
}

bool StateSet::add(const Expression& simplified) {
  for (const Expression& part : conjuncts(simplified)) {
    if (part.is_false()) return false;
    if (part.is_bound()) {
      if (!narrow(part->sum.front().slot, part->range)) return false;
      continue;
    }
    const auto twin = part->kind != Kind::constraint
                          ? conditions_.end()
                          : std::ranges::find(conditions_, part->sum,
                                              [](const auto& each) -> auto& { return each->sum; });
    if (twin == conditions_.end()) {
      conditions_.push_back(part);
      continue;
    }
    const Range both{std::max(part->range.lower, (*twin)->range.lower),
                     std::min(part->range.upper, (*twin)->range.upper)};
    if (both.empty()) return false;
    if (both == (*twin)->range) continue;
    *twin = Expression({.kind = Kind::constraint, .sum = part->sum, .range = both});
    shrunk_ = true;
  }
  return true;
}

bool StateSet::narrow(Slot slot, Range range) {
  Range& own = box_[slot];
  if (range.contains(own)) return true;
  own = {std::max(own.lower, range.lower), std::min(own.upper, range.upper)};
  shrunk_ = true;
  return !own.empty();
}

// Bounds propagation. A summand can rise above its least value only by as much as the whole sum may
// rise above its own, and the same holds for falling below the greatest value.
bool StateSet::tighten(const Expression& constraint) {
  const Range sum = range_on(constraint->sum, box_);
  const Integer rise = std::min(constraint->range.upper, sum.upper) - sum.lower;
  const Integer fall = sum.upper - std::max(constraint->range.lower, sum.lower);
  for (const auto& [slot, factor] : constraint->sum) {
    const auto [lower, upper] = box_[slot];
    const Integer size = std::abs(factor);
    if ((upper - lower) * size <= std::min(rise, fall)) continue;
    const Integer up = (factor > 0 ? rise : fall) / size;
    const Integer down = (factor > 0 ? fall : rise) / size;
    if (!narrow(slot, {upper - down, lower + up})) return false;
  }
  return true;
}

bool StateSet::propagate() {
  // Constraints such as x < y and y < x shrink a wide box by one value a round.
  constexpr int most_tightenings = 16;
  int round = 0;
  do {
    shrunk_ = false;
    for (std::size_t i = 0; i < conditions_.size();) {
      const Expression& condition = conditions_[i];
      if (condition->kind == Kind::constraint && truth_on(condition, box_) == Truth::open) {
        if (round < most_tightenings && !tighten(condition)) return false;
        ++i;
        continue;
      }
      Expression simpler = simplify(condition, box_);
      if (simpler.is(condition) || simpler->kind == Kind::any) {
        if (simpler.is_false()) return false;
        conditions_[i++] = std::move(simpler);
        continue;
      }
      conditions_.erase(conditions_.begin() + static_cast<std::ptrdiff_t>(i));
      if (!add(simpler)) return false;
    }
    ++round;
  } while (shrunk_);
  return true;
}

std::optional<Ranges> BoxEnumerator::next(Budget& budget, std::size_t most_cuts) {
  const Integer few_values = budget.context().parameters().policy_stepwise_width;
  for (std::size_t cuts = 0; !stack_.empty(); ++cuts) {
    if (stack_.back().conditions().empty()) {
      Ranges box = stack_.back().box();
      stack_.pop_back();
      return box;
    }
    if (cuts == most_cuts) break;
    budget.spend(2 * stack_.back().work());

    StateSet first = stack_.back();
    const Slot slot = choose_slot(first);
    const auto [lower, upper] = first.box()[slot];
    Integer cut = upper - lower < few_values ? lower : lower + (upper - lower) / 2;
    if (random_ != nullptr) cut = random_->between(lower, upper - 1);
    Range now{lower, cut};
    Range later{cut + 1, upper};
    if (random_ != nullptr && random_->below(2) == 0) std::swap(now, later);
    if (!stack_.back().restrict(slot, later)) stack_.pop_back();
    if (first.restrict(slot, now)) stack_.push_back(std::move(first));
  }
  return std::nullopt;
}

// The smallest condition is the first to be decided, so dead ends show early.
Slot BoxEnumerator::choose_slot(const StateSet& set) {
  const Expression& smallest =
      *std::ranges::min_element(set.conditions(), {}, [](const auto& each) { return each->size; });
  for (std::size_t i = 0; random_ != nullptr && i < 2 * smallest->sum.size(); ++i) {
    const Slot slot = smallest->sum[random_->below(smallest->sum.size())].slot;
    if (!set.box()[slot].is_point()) return slot;
  }
  return *free_slot(smallest, set.box());
}

SatResult find_state(const StateSet& set, Budget& budget, std::size_t most_cuts, Random* random) {
  BoxEnumerator search(set, random);
  const std::optional<Ranges> box = search.next(budget, most_cuts);
  if (!box) return {search.finished() ? Truth::no : Truth::open};
  State state = jani::lowest_corner(*box);
  for (Slot slot = 0; random != nullptr && slot < state.size(); ++slot) {
    state[slot] =
        static_cast<std::int32_t>(random->between((*box)[slot].lower, (*box)[slot].upper));
  }
  return {Truth::yes, std::move(state)};
}

Expression up_to(Slot slot, Integer last) { return within(jani::variable(slot), {.upper = last}); }

Expression halve(Slot slot, const Ranges& box) {
  if (box[slot].is_point()) throw std::logic_error("a box has nothing left to split");
  return up_to(slot, std::midpoint(box[slot].lower, box[slot].upper));
}

Expression halve_widest(const std::vector<bool>& candidates, const Ranges& box) {
  const auto width = [&](Slot slot) {
    return candidates[slot] ? box[slot].upper - box[slot].lower : -1;
  };
  Slot widest = 0;
  for (Slot slot = 1; slot < box.size(); ++slot) {
    if (width(slot) > width(widest)) widest = slot;
  }
  if (!candidates[widest]) throw std::logic_error("a box has no slot to split");
  return halve(widest, box);
}

bool next_in_box(State& state, const Ranges& box, std::span<const Slot> slots) {
  for (const Slot slot : slots) {
    if (state[slot] < box[slot].upper) {
      ++state[slot];
      return true;
    }
    state[slot] = static_cast<std::int32_t>(box[slot].lower);
  }
  return false;
}

}  // namespace provenn::policy
