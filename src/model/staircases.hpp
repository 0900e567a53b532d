#pragma once

#include <cmath>
#include <optional>

#include "model/function.hpp"
#include "model/graph.hpp"

// The functions that are constant between jumps. Comparisons, choices, rounding and indexing by
// computed values are all written in these.
namespace provenn {

namespace functions {
extern const Function step;  ///< 1 above zero, and 0 elsewhere.
extern const Function sign;
extern const Function floor;
extern const Function round;  ///< Halves go to the even neighbour.
/// Rounds to float32 first, below 2^22 in size. That moves each jump by up to 2^-24 of itself.
extern const Function round_via_float32;
extern const Function trunc;  ///< Towards zero.
/// 0 from zero on, and undefined below. Adding it to a value states where that value is defined.
extern const Function guard;
/// Halves go to the even neighbour, and it is undefined where float32 overflows. The levels of all
/// other staircases are whole numbers.
extern const Function nearest_float32;
}  // namespace functions

/// Below this magnitude there are doubles between any two jumps.
inline constexpr double farthest_jump = 0x1p50;
/// The least number that overflows float32, half way from the largest one to 2^128.
inline constexpr double float32_overflow = 0x1p128 - 0x1p103;

inline double double_below(double x) { return std::nextafter(x, -infinity); }
inline double double_above(double x) { return std::nextafter(x, infinity); }

bool has_staircase(const Graph& graph);

inline bool has_whole_levels(const Function* function) {
  return is_staircase(function) && function != &functions::nearest_float32;
}

/// How many levels a staircase climbs on a range. It is infinite where that may be undefined.
double levels_climbed(const Function& staircase, Interval range);

/// The greatest jump that is not above `x`, or minus infinity.
inline double previous_jump(const Function& staircase, double x) {
  return -staircase.staircase->next_jump(-x);
}

/// The one value that a staircase has on a range, if it has only one.
std::optional<double> level_on(const Function& staircase, Interval range);

/// Two parts of a range that meet at a jump, and have no level in common. The jump itself is an end
/// of one part. The other ends on the double beside it, and stands for the reals up to the jump.
struct JumpCut {
  double jump = 0;
  Interval below;
  Interval above;
};
/// Cuts near the given argument. Nothing if there is one level, or only jumps that are too far out.
std::optional<JumpCut> cut_at_jump(const Function& staircase, Interval range, double near);

/// The slope that an attack follows, where arguments are typically `spread` away from a jump. For a
/// smooth function it is the true one.
double surrogate_slope(const Function& function, double x, double spread);

}  // namespace provenn
