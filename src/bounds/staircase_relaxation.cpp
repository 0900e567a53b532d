#include "bounds/staircase_relaxation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/staircases.hpp"

namespace provenn {
namespace {

// A steeper line would cost more by the rounding of its argument than it gains.
constexpr double steepest_line = 1e9;

// The corners of the stairs at which a linear function of argument and level can be least. The
// jumps are evenly spaced and equally high on each side of zero, or else there are at most four. So
// those are the ends, the two outermost jumps at each end, and the jumps next to zero.
class Corners {
 public:
  struct Corner {
    double argument;
    double level;
  };

  Corners(const Function& staircase, Interval bounds) : staircase_(staircase), bounds_(bounds) {
    add(bounds.lower, bounds.lower);
    add(bounds.upper, bounds.upper);
    const auto next_jump = staircase.staircase->next_jump;
    const double first = next_jump(bounds.lower);
    if (first > bounds.upper) return;
    const double last = previous_jump(staircase, bounds.upper);
    add_jump(first);
    if (first == last) return;
    for (const double jump :
         {last, next_jump(double_above(first)), previous_jump(staircase, double_below(last)),
          next_jump(0), previous_jump(staircase, 0)}) {
      if (bounds.contains(jump)) add_jump(jump);
    }
  }

  /// False if the jumps are so far out that doubles do not tell them apart.
  bool are_complete() const { return are_complete_; }
  const Corner* begin() const { return corners_.data(); }
  const Corner* end() const { return corners_.data() + count_; }

 private:
  void add(double argument, double beside) {
    corners_[count_++] = {argument, staircase_.value(beside)};
  }
  void add_jump(double jump) {
    are_complete_ &= std::abs(jump) < farthest_jump;
    add(jump, jump);
    if (jump > bounds_.lower) add(jump, double_below(jump));
    if (jump < bounds_.upper) add(jump, double_above(jump));
  }

  const Function& staircase_;
  Interval bounds_;
  std::array<Corner, 20> corners_{};
  std::size_t count_ = 0;
  bool are_complete_ = true;
};

// Whether the stairs are those of float32, and too many for `Corners`. They then stay next to the
// diagonal: |f(z) - z| ≤ 2^-24 · |z| + 2^-150. A jump may touch each end of the range, besides
// those that are climbed.
bool follows_diagonal(const Function& staircase, Interval bounds) {
  return !has_whole_levels(&staircase) && levels_climbed(staircase, bounds) > 2;
}

double least_near_diagonal(double factor, double slope, Interval arguments) {
  const Interval rounding = Interval{-0x1p-24, 0x1p-24} * arguments + Interval{-0x1p-150, 0x1p-150};
  const Interval weight = Interval::point(factor);
  return ((weight - Interval::point(slope)) * arguments + weight * rounding).lower;
}

Interval with_gaps(Interval arguments) {
  return {double_below(arguments.lower), double_above(arguments.upper)};
}

// The slope of the lower hull of sign · level over an argument: that of the lowest chord across it.
double slope_of_hull(const Corners& corners, double sign, double argument) {
  double lowest = infinity;
  double best = 0;
  for (const auto [from, start] : corners) {
    for (const auto [to, end] : corners) {
      if (argument < from || argument >= to) continue;
      const double slope = sign * (end - start) / (to - from);
      const double height = sign * start + slope * (argument - from);
      if (height < lowest || (height == lowest && slope < best)) best = slope;
      lowest = std::min(lowest, height);
    }
  }
  return std::abs(best) < steepest_line ? best : 0;
}

}  // namespace

double least_stairs_difference(const Function& staircase, double factor, double slope,
                               Interval bounds) {
  const Interval levels = staircase.enclose(bounds);
  if (!levels.finite() || !std::isfinite(factor) || !std::isfinite(slope)) return -infinity;
  const auto least_on = [&](Interval arguments, Interval level) {
    return (Interval::point(factor) * level - Interval::point(slope) * with_gaps(arguments)).lower;
  };
  if (!bounds.finite() || slope == 0) return least_on(bounds, levels);
  if (follows_diagonal(staircase, bounds))
    return std::max(least_on(bounds, levels),
                    least_near_diagonal(factor, slope, with_gaps(bounds)));
  const Corners corners(staircase, bounds);
  if (!corners.are_complete()) return least_on(bounds, levels);
  double least = infinity;
  for (const auto [argument, level] : corners)
    least = std::min(least, least_on(Interval::point(argument), Interval::point(level)));
  if (&staircase != &functions::round_via_float32 || levels.width() <= 2) return least;
  // The corners that were left out, and those that were not, lie this near to evenly spaced ones.
  const Interval shift = Interval{-0x1p-24, 0x1p-24} * bounds;
  return (Interval::point(least) + Interval::point(slope) * (shift + shift)).lower;
}

Lines relax_stairs(const Function& staircase, Interval bounds, double share) {
  const Interval levels = staircase.enclose(bounds);
  if (!bounds.finite() || !levels.finite() || levels.width() == 0)
    return {{0, levels.lower}, {0, levels.upper}};
  // Flat lines around a few float32 numbers are as close as rounding lets steep ones be.
  double below = follows_diagonal(staircase, bounds) ? 1 : 0;
  double above = -below;
  if (has_whole_levels(&staircase)) {
    const Corners corners(staircase, bounds);
    const double argument = bounds.lower + std::clamp(share, 1e-6, 1 - 1e-6) * bounds.width();
    below = slope_of_hull(corners, 1, argument);
    above = slope_of_hull(corners, -1, argument);
  }
  return {.lower = {below, least_stairs_difference(staircase, 1, below, bounds)},
          .upper = {-above, -least_stairs_difference(staircase, -1, above, bounds)}};
}

}  // namespace provenn
