#include "policy/states/sum_enumerator.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <ranges>

#include "exact/interval.hpp"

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

// Each sum's share of the box follows from the distribution of its totals, one slot at a time.
double SumEnumerator::count(const StateSet& set) {
  constexpr double most_steps = 1e6;
  if (!suits(set)) return infinity;
  double states = 1;
  for (const auto& [lower, upper] : set.box()) states *= static_cast<double>(upper - lower + 1);
  double steps = 0;
  for (const Expression& condition : set.conditions()) {
    std::vector<double> shares{1};  // Of each total, from the least.
    for (const jani::Summand& summand : condition->sum) {
      const Range range = set.box()[summand.slot];
      const auto values = static_cast<std::size_t>(range.upper - range.lower + 1);
      steps += static_cast<double>(values * shares.size());
      if (steps > most_steps) return infinity;
      std::vector<double> wider(shares.size() + values - 1);
      for (std::size_t i = 0; i < shares.size(); ++i) {
        for (std::size_t j = 0; j < values; ++j) {
          wider[i + j] += shares[i] / static_cast<double>(values);
        }
      }
      shares = std::move(wider);
    }
    double allowed = 0;
    Integer total = range_on(condition->sum, set.box()).lower;
    for (const double share : shares) allowed += condition->range.contains(total++) ? share : 0;
    states *= allowed;
  }
  return std::isnan(states) ? infinity : states;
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
