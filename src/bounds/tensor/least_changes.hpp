#pragma once

#include <algorithm>
#include <cmath>

#include "bounds/tensor/sweeps.hpp"

namespace provenn {

/// Lower bounds on the objectives of a sweep. Each unit is replaced by whichever of its lines is
/// the worse for the objective, and the inputs' terms are bounded on the box, or in the ball.
///
/// `lower_lines(unit, coefficients)` returns a function that gives the unit's lower line in a lane.
/// It must be valid as a `Site`'s is.
auto least_changes(const TensorBounds& bounds, BackwardSweep<double>& sweep,
                   const auto& lower_lines) {
  using Lanes = BackwardSweep<double>::Lanes;
  Lanes sums{};
  sweep.for_all_units([&](std::size_t unit, const double* lambdas, auto lanes) {
    const TensorBounds::Site& site = bounds.sites()[unit];
    const Line upper = site.lines.upper;
    const auto lower_in = lower_lines(unit, lambdas);
    Lanes multipliers;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const Line lower = lower_in(lane);
      const double above = std::min(lambdas[lane], 0.0);
      const double below = lambdas[lane] - above;
      multipliers[lane] = below * lower.slope + above * upper.slope;
      sums[lane] += below * lower.offset + above * upper.offset;
    }
    sweep.add_argument(site.node, site.element, multipliers.data(), lanes);
  });

  Lanes on_box{};
  Lanes squares{};
  sweep.for_inputs([&](std::size_t input, const double* slopes, auto lanes) {
    const Interval change = bounds[0].changes[input];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      on_box[lane] += std::min(slopes[lane] * change.lower, slopes[lane] * change.upper);
      squares[lane] += slopes[lane] * slopes[lane];
    }
  });
  // The inputs' terms all have one sign, so their rounding is a share of their sum.
  for (std::size_t lane = 0; lane < sweep.lanes(); ++lane) {
    const double in_ball = -bounds.ball_radius() * std::sqrt(squares[lane] + 1e-290);
    const double least = std::max(on_box[lane], in_ball) * (1 + 2 * bounds.total_rounding());
    const double error = sweep.error(lane);
    const bool is_known = std::isfinite(sums[lane] + least + error);
    sums[lane] =
        is_known ? (Interval::point(sums[lane]) + Interval::ball(least, error)).lower : -infinity;
  }
  return sums;
}

}  // namespace provenn
