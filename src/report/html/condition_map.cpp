#include "report/html/condition_map.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "systems/flow/excerpt.hpp"
#include "systems/flow/series.hpp"

namespace provenn::html {
namespace {

constexpr double mapping_work = 6e8;
/// So many squares are read even once a limit is reached, so that a late page has a coarse map.
constexpr double few_squares = 2000;

bool is_stopped(Context& context) try {
  context.check();
  return false;
} catch (const Stopped&) {
  return true;
}

/// The outputs of the series are the condition's faults, and then its truth.
ConditionMap::Cell read_cell(const systems::Series<systems::IntervalAlgebra>& series,
                             std::size_t faults) {
  for (std::size_t i = 0; i < faults; ++i) {
    if (series.reading(i).may_hold) return ConditionMap::Cell::open;
  }
  const systems::Reading& truth = series.reading(faults);
  if (truth.may_hold == truth.may_fail) return ConditionMap::Cell::open;
  return truth.may_hold ? ConditionMap::Cell::holds : ConditionMap::Cell::fails;
}

}  // namespace

// Open squares are quartered a level at a time, while the work allows for a whole level.
ConditionMap::ConditionMap(const systems::System& system, const systems::Condition& condition,
                           std::array<systems::Id, 2> axes, std::array<Interval, 2> frame,
                           Context& context)
    : frame_(frame), cells_(side * side) {
  systems::Ids outputs;
  for (const systems::Check& check : condition.checks) outputs.push_back(check.condition);
  outputs.push_back(condition.truth);
  const auto is_axis = [&](systems::Id id) { return id == axes[0] || id == axes[1]; };
  const systems::Excerpt excerpt = systems::excerpt_of(system, outputs, is_axis);
  reads_others_ = !std::ranges::all_of(excerpt.inputs, is_axis);
  systems::IntervalAlgebra algebra;
  systems::Series series(excerpt.fragment, algebra, false);
  std::vector<Interval> inputs(excerpt.inputs.size(), Interval::whole());

  using Corner = std::array<std::size_t, 2>;
  std::vector<Corner> squares{{0, 0}};
  double count = 0;
  for (std::size_t size = side; size > 0; size /= 2) {
    const double each = count > 0 ? algebra.work / count : 0;
    count += static_cast<double>(squares.size());
    if (count * each > mapping_work || (count > few_squares && is_stopped(context))) break;
    std::vector<Corner> quarters;
    for (const Corner& corner : squares) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::size_t axis = excerpt.inputs[i] == axes[0] ? 0 : 1;
        if (is_axis(excerpt.inputs[i])) inputs[i] = span(axis, corner[axis], corner[axis] + size);
      }
      series.start(inputs, false);
      algebra.work += 1000 + 150 * static_cast<double>(excerpt.fragment.plain);
      const Cell cell = read_cell(series, condition.checks.size());
      for (std::size_t row = corner[1]; row < corner[1] + size; ++row)
        std::fill_n(&cells_[row * side + corner[0]], size, cell);
      for (std::size_t i = 0; i < 4 && cell == Cell::open && size > 1; ++i)
        quarters.push_back({corner[0] + i % 2 * size / 2, corner[1] + i / 2 * size / 2});
    }
    squares = std::move(quarters);
  }
}

Interval ConditionMap::span(std::size_t axis, std::size_t from, std::size_t to) const {
  const auto line = [&](std::size_t place) {
    return std::lerp(frame_[axis].lower, frame_[axis].upper, static_cast<double>(place) / side);
  };
  return {line(from), line(to)};
}

// A stretch of cells in a row lengthens the box below it, if that has the same ends.
ConditionMap::Boxes ConditionMap::boxes(const std::function<bool(std::size_t)>& is_wanted) const {
  Boxes all;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> below;
  for (std::size_t row = 0; row < side; ++row) {
    decltype(below) here;
    for (std::size_t from = 0, to = 0; from < side; from = ++to) {
      while (to < side && is_wanted(row * side + to)) ++to;
      if (from == to) continue;
      const auto found = below.find({from, to});
      const std::size_t box = found == below.end() ? all.size() : found->second;
      if (box == all.size()) all.emplace_back(span(0, from, to), span(1, row, row));
      all[box].second.upper = span(1, row, row + 1).upper;
      here[{from, to}] = box;
    }
    below = std::move(here);
  }
  return all;
}

}  // namespace provenn::html
