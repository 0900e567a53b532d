#pragma once

#include "exact/interval.hpp"
#include "kernels/kernels.hpp"
#include "model/function.hpp"

namespace provenn {

using kernels::Line;
using kernels::Lines;

/// A ReLU between two lines, for an argument in `bounds`, which must contain zero. The chord's
/// slope is rounded up, so the chord is valid but for one rounding of its offset. The lower line is
/// whichever of 0 and z leaves less area (Zhang et al. 2018), with a leaning to 0, which inherits
/// no looseness from the layers before. The checker makes the same choice.
inline Lines relax_relu(Interval bounds) {
  constexpr double leaning = 1.5;  // The format of proofs fixes it.
  const double slope = bounds.upper / bounds.width() * (1 + 4 * unit_roundoff);
  return {.lower = {bounds.upper > -leaning * bounds.lower ? 1.0 : 0.0, 0},
          .upper = {slope, -slope * bounds.lower}};
}

/// A function between two lines, for an argument in `bounds`. They are tightest at the point
/// that lies a `share` of the way through. An offset is infinite where the function is unbounded.
Lines relax(const Function& function, Interval bounds, double share = 0.5);

/// A lower bound on factor · f(z) - slope · z for z in `bounds`; -infinity if there is none.
double least_difference(const Function& function, double factor, double slope, Interval bounds);

}  // namespace provenn
