#pragma once

#include <algorithm>
#include <cmath>

#include "bounds/tensor/sweeps.hpp"

namespace provenn {

/// Lower bounds on the objectives of a sweep whose units have all been replaced by lines, with
/// `sums` for their offsets. The inputs' terms are bounded on the box, or in the ball.
inline auto least_changes(const TensorBounds& bounds, BackwardSweep<double>& sweep,
                          BackwardSweep<double>::Lanes sums) {
  using Lanes = BackwardSweep<double>::Lanes;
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
