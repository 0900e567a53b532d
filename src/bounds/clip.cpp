#include "bounds/clip.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "bounds/skeleton.hpp"

namespace provenn {

// The function is least at one corner. Each input can leave that corner only as far as keeps the
// function below zero with all the others still there.
bool clip(std::span<Interval> box, std::span<const double> slopes, double offset) {
  assert(slopes.size() >= box.size());
  double least = offset;
  double size = std::abs(offset);
  for (std::size_t j = 0; j < box.size(); ++j) {
    const double term = slopes[j] * (slopes[j] > 0 ? box[j].lower : box[j].upper);
    least += term;
    size += std::abs(term);
  }
  const double room = rounding_share(box.size() + 4) * size + underflow_allowance - least;
  if (!std::isfinite(room)) return true;
  if (room < 0) return false;

  for (std::size_t j = 0; j < box.size(); ++j) {
    Interval& range = box[j];
    if (!(std::abs(slopes[j]) * range.width() > room)) continue;
    const double reach =
        room / std::abs(slopes[j]) + rounding_share(2) * range.magnitude() + underflow_allowance;
    if (slopes[j] > 0) {
      range.upper = std::min(range.upper, range.lower + reach);
    } else {
      range.lower = std::max(range.lower, range.upper - reach);
    }
  }
  return true;
}

}  // namespace provenn
