#pragma once

#include <optional>

#include "model/function.hpp"

// The functions that are constant between jumps. Comparisons, choices, rounding and indexing by
// computed values are all written in these.
namespace provenn {

namespace functions {
extern const Function step;  ///< 1 above zero, and 0 elsewhere.
extern const Function sign;
extern const Function floor;
extern const Function round;  ///< Halves go to the even neighbour.
extern const Function trunc;  ///< Towards zero.
/// 0 from zero on, and undefined below. Adding it to a value states where that value is defined.
extern const Function guard;
}  // namespace functions

/// The greatest jump that is not above `x`, or minus infinity.
inline double previous_jump(const Function& staircase, double x) {
  return -staircase.staircase->next_jump(-x);
}

/// The one value that a staircase has on a range, if it has only one.
std::optional<double> level_on(const Function& staircase, Interval range);

}  // namespace provenn
