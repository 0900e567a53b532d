#include "bounds/twin_bounds.hpp"

#include <algorithm>
#include <cmath>

namespace provenn {
namespace {

// How far apart a unit's own two lines are at an argument.
double gap_of(const Skeleton& skeleton, std::size_t unit, double argument) {
  const auto& [lower, upper] = skeleton.lines()[skeleton.inputs() + unit];
  return (upper.slope - lower.slope) * (argument - skeleton.units()[unit].constant) + upper.offset -
         lower.offset;
}

}  // namespace

// Subtracting two rows is one use of each.
void TwinBounds::write_rows(const Skeleton& skeleton, std::span<const Twin> twins) {
  const std::size_t stride = skeleton.variables();
  weights_.assign(twins.size() * stride, 0);
  rows_.clear();
  for (const Twin& twin : twins) {
    double* const weights = &weights_[rows_.size() * stride];
    const Row first = skeleton.row(twin.first);
    const Row second = skeleton.row(twin.second);
    for (std::size_t j = 0; j < second.columns.size(); ++j)
      weights[second.columns[j]] = second.weights[j];
    for (std::size_t j = 0; j < first.columns.size(); ++j)
      weights[first.columns[j]] -= first.weights[j];
    std::size_t width = stride;
    while (width > 0 && weights[width - 1] == 0) --width;
    const auto columns = skeleton.all_columns().first(width);
    const double constant = second.constant - first.constant;
    rows_.push_back({columns, weights, constant,
                     skeleton.error_for(columns, weights, constant, first.error + second.error)});
  }
}

void TwinBounds::add(Skeleton& skeleton, std::span<const Twin> twins,
                     const Parameters& parameters) {
  while (!twins.empty()) {
    const auto some = twins.first(std::min(twins.size(), Crown::rows_at_once));
    twins = twins.subspan(some.size());
    write_rows(skeleton, some);
    crown_.enclose(skeleton, rows_);
    for (std::size_t i = 0; i < some.size(); ++i) {
      Twin twin = some[i];
      const Unit& first = skeleton.units()[twin.first];
      const TwinRange range = TwinRange{first.bounds, skeleton.units()[twin.second].bounds,
                                        intersect(twin.difference, crown_.enclosure(i))}
                                  .narrowed();
      if (range.empty()) continue;  // The units' own lines hold all the same.
      twin.difference = range.difference;
      const auto [z, other] = range.centre();
      twin.planes = relax_twins(first.function, range, {z, other});
      const double gap = twin.planes.upper.at(z, other) - twin.planes.lower.at(z, other);
      const double own_gap = gap_of(skeleton, twin.first, z) + gap_of(skeleton, twin.second, other);
      twin.gap_share = parameters.twin_gap_weight * gap / own_gap;
      if (std::isfinite(gap)) skeleton.add_twin(twin);
    }
  }
}

}  // namespace provenn
