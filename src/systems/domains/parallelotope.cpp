#include "systems/domains/parallelotope.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

namespace provenn::systems {

bool Parallelotope::Side::is_upright() const {
  return std::ranges::count(normal, 0.0) + 1 == std::ssize(normal);
}

Interval Parallelotope::Side::range_on(const Zonotope& set) const {
  return is_upright() && set.facts.empty() ? set.rows[pivot].range : set.along(normal).range;
}

Parallelotope Parallelotope::of(AbstractState::Pattern fixed, std::span<const Interval> box) {
  assert(fixed.size() == box.size());
  Parallelotope parallelotope{std::move(fixed)};
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (!parallelotope.fixed[i])
      parallelotope.sides.push_back({{unit_vector(box.size(), i), box[i]}, i});
  }
  return parallelotope;
}

// Each side is what least squares leaves of one coordinate, given those before it, and the
// coordinate with most left goes first. Upright coordinates are magnified, so that they lead. Any
// finite weights give a parallelotope; better ones only give a smaller one.
Parallelotope Parallelotope::fitted(AbstractState::Pattern fixed, std::vector<Vector> deviations,
                                    std::span<const double> scales,
                                    const std::vector<bool>& upright) {
  constexpr Interval empty{infinity, -infinity};
  constexpr double magnification = 1e6;
  const std::size_t size = fixed.size();
  Parallelotope parallelotope{std::move(fixed)};
  std::vector<std::size_t> free;
  std::vector<Vector> columns;
  const auto factor = [&](std::size_t i) { return (upright[i] ? magnification : 1) / scales[i]; };
  for (std::size_t i = 0; i < size; ++i) {
    if (parallelotope.fixed[i]) continue;
    if (upright[i]) parallelotope.sides.push_back({{unit_vector(size, i), empty}, i});
    for (double& deviation : deviations[i]) deviation *= factor(i);
    free.push_back(i);
    columns.push_back(std::move(deviations[i]));
  }
  for (const auto& [index, distance, weights] : pivoted_qr(columns)) {
    const std::size_t pivot = free[index];
    if (upright[pivot]) continue;
    Vector normal(size);
    for (std::size_t j = 0; j < free.size(); ++j) {
      const double weight = weights[j] * factor(free[j]) / factor(pivot);
      if (std::isfinite(weight)) normal[free[j]] = weight;
    }
    normal[pivot] = 1;
    parallelotope.sides.push_back({{std::move(normal), empty}, pivot});
  }
  assert(parallelotope.sides.size() == free.size());
  return parallelotope;
}

bool Parallelotope::covers(const AbstractState& state) const {
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    if (fixed[i] && fixed[i] != state.fixed[i]) return false;
  }
  return std::ranges::all_of(sides, [&](const Side& side) {
    return hull(side.range_on(state.bounds), side.range) == side.range;
  });
}

// Each side's value gets a new symbol. Its pivot is that value, less the earlier coordinates' part.
AbstractState Parallelotope::enclosure() const {
  Zonotope set{std::vector<AffineForm>(fixed.size())};
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    if (fixed[i]) set.rows[i] = AffineForm::any_in(Interval::around(*fixed[i]));
  }
  for (const Side& side : sides) {
    set.free(side.pivot, side.range);
    if (side.is_upright()) continue;
    Vector direction = negated(side.normal);
    direction[side.pivot] = 1;
    set.rows[side.pivot] = set.along(direction);
  }
  return {fixed, std::move(set)};
}

Interval rounded_outward(Interval range) {
  const auto up = [&](double end) {
    const double size = range.finite() ? range.width() : std::abs(end);
    if (end == std::floor(end) || !(size > 1e-12) || size > 1e12) return end;
    const double scale = std::pow(10, std::max(2 - std::floor(std::log10(size)), 0.0));
    const double whole = std::floor(end * scale);
    return whole / scale >= end ? whole / scale : std::max((whole + 1) / scale, end);
  };
  return {-up(-range.lower), up(range.upper)};
}

}  // namespace provenn::systems
