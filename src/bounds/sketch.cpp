#include "bounds/sketch.hpp"

#include <algorithm>

namespace provenn {
namespace {

// The parabola through three lines' offsets, over their evenly spaced slopes.
LineFamily family_through(Line first, double middle_offset, Line last) {
  const double bend = 2 * (first.offset + last.offset) - 4 * middle_offset;
  return {.slope = static_cast<float>(first.slope),
          .slope_change = static_cast<float>(last.slope - first.slope),
          .offset = static_cast<float>(first.offset),
          .offset_change = static_cast<float>(last.offset - first.offset - bend),
          .bend = static_cast<float>(bend)};
}

}  // namespace

Shape Shape::of(const Function* function, Interval bounds) {
  if (function == nullptr) {
    if (bounds.upper <= 0) return {};
    if (bounds.lower >= 0) return {.lower = {.slope = 1}, .upper = {.slope = 1}};
    const Lines lines = relax_relu(bounds);
    return {.lower = {.slope_change = 1},
            .upper = family_through(lines.upper, lines.upper.offset, lines.upper),
            .start = static_cast<float>(lines.lower.slope)};
  }
  const Lines left = relax(*function, bounds, 0.1);
  const Lines right = relax(*function, bounds, 0.9);
  const auto family = [&](Line first, Line last, double sign) {
    const double slope = (first.slope + last.slope) / 2;
    return family_through(first, sign * least_difference(*function, sign, sign * slope, bounds),
                          last);
  };
  return {family(left.lower, right.lower, 1), family(left.upper, right.upper, -1), 0.5};
}

Sketch::Sketch(const Skeleton& original)
    : skeleton(original), weights(original.all_weights().begin(), original.all_weights().end()) {
  for (const Interval range : skeleton.box())
    radii.push_back(static_cast<float>(range.width() / 2));
  for (const Block& block : skeleton.blocks()) {
    for (std::size_t index = block.first_unit; index < block.first_unit + block.units; ++index) {
      const Unit& unit = skeleton.units()[index];
      centres.push_back(centre(skeleton.row(block, index)));
      shapes.push_back(Shape::of(unit.function, unit.bounds));
      is_smooth |= unit.function != nullptr;
    }
  }
}

float Sketch::centre(const Row& row) const {
  double sum = row.constant;
  for (std::size_t j = 0; j < row.columns.size() && row.columns[j] < skeleton.inputs(); ++j) {
    const Interval range = skeleton.range(row.columns[j]);
    sum += row.weights[j] * (range.lower + range.upper) / 2;
  }
  return static_cast<float>(sum);
}

}  // namespace provenn
