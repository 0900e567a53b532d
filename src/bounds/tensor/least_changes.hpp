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
  Lanes outside{};  // The terms of the inputs that are in no ball.
  Lanes on_box{};
  Lanes squares{};
  Lanes largest{};
  sweep.for_inputs([&](std::size_t input, const double* slopes, auto lanes) {
    const Interval change = bounds[0].changes[input];
    const double length = bounds.ball_length(input);
    Lanes& terms = length == 0 ? outside : on_box;
    for (std::size_t lane = 0; lane < lanes; ++lane)
      terms[lane] += std::min(slopes[lane] * change.lower, slopes[lane] * change.upper);
    if (length == 0) return;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double reach = std::abs(slopes[lane]) * length;
      squares[lane] += reach * reach;
      largest[lane] = std::max(largest[lane], reach);
    }
  });
  // The inputs' terms all have one sign, so their rounding is a share of their sum.
  for (std::size_t lane = 0; lane < sweep.lanes(); ++lane) {
    const double in_ball =
        bounds.ball_power() == 1 ? -largest[lane] - 1e-290 : -std::sqrt(squares[lane] + 1e-290);
    const double least =
        (outside[lane] + std::max(on_box[lane], in_ball)) * (1 + 2 * bounds.total_rounding());
    const double error = sweep.error(lane);
    const bool is_known = std::isfinite(sums[lane] + least + error);
    sums[lane] =
        is_known ? (Interval::point(sums[lane]) + Interval::ball(least, error)).lower : -infinity;
  }
  return sums;
}

}  // namespace provenn
