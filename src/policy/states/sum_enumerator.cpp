#include "policy/states/sum_enumerator.hpp"

#include <algorithm>
#include <cassert>
#include <ranges>

namespace provenn::policy {

bool SumEnumerator::suits(const StateSet& set) {
  const auto is_linear = [](const Expression& each) {
    return each->kind == jani::Kind::constraint;
  };
  if (!std::ranges::all_of(set.conditions(), is_linear)) return false;
  std::vector<bool> is_taken(set.box().size());
  for (const Expression& condition : set.conditions()) {
    for (const auto& [slot, factor] : condition->sum) {
      if (set.box()[slot].is_point()) continue;
      if (is_taken[slot] || std::abs(factor) != 1) return false;
      is_taken[slot] = true;
    }
  }
  return true;
}

SumEnumerator::SumEnumerator(const StateSet& set, std::span<const Slot> order)
    : totals_(std::max<std::size_t>(set.conditions().size(), 1)),
      state_(jani::lowest_corner(set.box())) {
  assert(suits(set) && order.size() == state_.size());
  std::vector<std::size_t> level_of(order.size());
  for (const Slot slot : order) {
    level_of[slot] = levels_.size();
    if (!set.box()[slot].is_point()) levels_.push_back({slot, set.box()[slot]});
  }
  std::vector<Range> wanted;
  for (const Expression& condition : set.conditions()) {
    finished_ |= truth_on(condition, set.box()) == Truth::no;
    for (const auto& [slot, factor] : condition->sum) {
      if (set.box()[slot].is_point()) {
        totals_[wanted.size()] += factor * state_[slot];
      } else {
        levels_[level_of[slot]].sum = wanted.size();
        levels_[level_of[slot]].factor = factor;
      }
    }
    wanted.push_back(condition->range);
  }
  for (Level& level : std::views::reverse(levels_)) {
    if (level.factor == 0) continue;
    Range& before = wanted[level.sum];
    level.total = before;
    before.lower -= level.factor > 0 ? level.range.upper : -level.range.lower;
    before.upper -= level.factor > 0 ? level.range.lower : -level.range.upper;
  }
  if (!finished_) descend(0);
}

// Gives the slots from this level on their least values.
void SumEnumerator::descend(std::size_t first) {
  for (Level& level : std::span(levels_).subspan(first)) {
    Range values = level.range;
    Integer& total = totals_[level.sum];
    if (level.factor != 0) {
      const Range step{level.total.lower - total, level.total.upper - total};
      values = {std::max(values.lower, level.factor > 0 ? step.lower : -step.upper),
                std::min(values.upper, level.factor > 0 ? step.upper : -step.lower)};
    }
    assert(!values.empty());
    state_[level.slot] = static_cast<std::int32_t>(values.lower);
    level.last = values.upper;
    total += level.factor * values.lower;
  }
}

void SumEnumerator::advance() {
  for (std::size_t index = levels_.size(); index-- > 0;) {
    const Level& level = levels_[index];
    if (state_[level.slot] < level.last) {
      ++state_[level.slot];
      totals_[level.sum] += level.factor;
      return descend(index + 1);
    }
    totals_[level.sum] -= level.factor * state_[level.slot];
  }
  finished_ = true;
}

}  // namespace provenn::policy
