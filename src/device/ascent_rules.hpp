#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "device/table.hpp"

// What α,β-CROWN does to one unit in one lane. The processor's vector loops and the GPU's kernels
// are both made of these rules. All of it is in float32, and only guesses.
namespace provenn {

/// The lines that may bound a unit on one side, as α goes from 0 to 1. At α the slope is
/// slope + α · slope_change, and the offset is offset + α · (offset_change + α · bend).
struct LineFamily {
  float slope = 0;
  float slope_change = 0;
  float offset = 0;
  float offset_change = 0;
  float bend = 0;

  PROVENN_PORTABLE float slope_at(float alpha) const { return slope + alpha * slope_change; }
  PROVENN_PORTABLE float offset_at(float alpha) const {
    return offset + alpha * (offset_change + alpha * bend);
  }
  /// The derivative by α of the line's height at z.
  PROVENN_PORTABLE float rise_at(float alpha, float z) const {
    return slope_change * z + offset_change + 2 * alpha * bend;
  }
};

/// The functions that take `is_smooth` assume without it that the unit is a ReLU, whose lower line
/// passes through zero and whose upper line is fixed.
struct UnitLines {
  LineFamily lower;
  LineFamily upper;
  float start = 0;  ///< The α that CROWN would take.

  struct Bound {
    float slope;
    float offset;
  };
  /// A line over the unit's argument that lies below λ times its output.
  template <bool is_smooth>
  PROVENN_PORTABLE Bound substitute(float alpha, float lambda) const {
    const float below = std::max(lambda, 0.0F);
    const float above = lambda - below;
    if constexpr (is_smooth) {
      return {below * lower.slope_at(alpha) + above * upper.slope_at(alpha),
              below * lower.offset_at(alpha) + above * upper.offset_at(alpha)};
    } else {
      return {below * lower.slope_at(alpha) + above * upper.slope, above * upper.offset};
    }
  }

  struct Relaxed {
    float output;
    float by_alpha;  ///< The derivative of the bound.
  };
  /// The unit at the argument z, on the line that `substitute` takes.
  template <bool is_smooth>
  PROVENN_PORTABLE Relaxed run(float alpha, float lambda, float z) const {
    const float below = std::max(lambda, 0.0F);
    if constexpr (is_smooth) {
      const float on_lower = lower.slope_at(alpha) * z + lower.offset_at(alpha);
      const float on_upper = upper.slope_at(alpha) * z + upper.offset_at(alpha);
      return {lambda >= 0 ? on_lower : on_upper,
              below * lower.rise_at(alpha, z) + (lambda - below) * upper.rise_at(alpha, z)};
    } else {
      const float on_lower = lower.slope_at(alpha) * z;
      const float on_upper = upper.slope * z + upper.offset;
      return {lambda >= 0 ? on_lower : on_upper, below * lower.slope_change * z};
    }
  }
};

/// A unit's argument lies between two ends. A positive β leans on the upper one, and a negative β
/// on the lower. With both, a child can start from its parent's bound.
struct SplitConstraint {
  device::Index unit = 0;
  float lower = 0;
  float upper = 0;
  float beta = 0;

  PROVENN_PORTABLE float end() const { return beta > 0 ? upper : lower; }
};

/// One step of Adam (Kingma and Ba 2015), with short memories since there are few steps. Each
/// `move` updates a variable's running means, and returns its new value.
struct AscentStep {
  struct Means {
    float gradient = 0;
    float square = 0;
  };

  float rate;
  float mean_share;  ///< Of this step in the running means; 1 at the first.
  float square_share;
  float primal_share;

  static AscentStep after(std::size_t done, std::size_t steps, float first_rate) {
    const auto count = static_cast<float>(done + 1);
    return {first_rate * std::pow(0.15F, (count - 1) / static_cast<float>(steps)),
            std::max(1 / count, 0.4F), std::max(1 / count, 0.05F), 2 / (count + 1)};
  }

  PROVENN_PORTABLE float move_alpha(float alpha, float gradient, Means& means) const {
    return std::min(1.0F, std::max(0.0F, alpha + stride(gradient, means)));
  }
  /// β stops at zero before it changes its sign.
  PROVENN_PORTABLE float move_beta(const SplitConstraint& split, float z, float scale,
                                   Means& means) const {
    const float nearest = std::min(std::max(z, split.lower), split.upper);
    const float gradient = z - (split.beta == 0 ? nearest : split.end());
    const float moved = split.beta + scale * stride(gradient, means);
    return moved * split.beta < 0 ? 0 : moved;
  }
  PROVENN_PORTABLE float move_pi(float pi, float gradient, Means& means) const {
    return std::max(0.0F, pi + (0.1F + 0.5F * pi) * stride(gradient, means));
  }
  /// The running mean of an argument or an output of the relaxed network.
  PROVENN_PORTABLE float average(float mean, float value) const {
    return mean + primal_share * (value - mean);
  }

  PROVENN_PORTABLE float stride(float gradient, Means& means) const {
    means.gradient += mean_share * (gradient - means.gradient);
    means.square += square_share * (gradient * gradient - means.square);
    return rate * means.gradient / (sqrtf(means.square) + 1e-18F);
  }
};

/// β has no natural range, as α has, so its steps follow the coefficients that it competes with:
/// its unit's λ, and the mean magnitude of all.
PROVENN_PORTABLE float scale_of_beta(float beta, float lambda, float typical_lambda) {
  return fabsf(lambda) + fabsf(beta) + 0.5F * typical_lambda;
}

/// A unit worth splitting, with its λ and μ in the parent's bound.
struct SplitCandidate {
  device::Index unit;
  float coefficient;
  float multiplier;
};

/// A unit in a subproblem, for the choice of the next split.
template <typename Number>
struct UnitRange {
  bool is_relu;
  Number lower;
  Number upper;
  Number first_width;  ///< Before any split.

  PROVENN_PORTABLE bool can_split() const {
    return is_relu ? lower < 0 && upper > 0 : upper - lower > Number(1e-4) * first_width;
  }
  /// A unit costs the bound its coefficient times how far the relaxed network strays from it. That
  /// is measured at the means over the steps, which are nearly the solution of the LP that the
  /// ascent approaches from below.
  template <typename Smooth>
  PROVENN_PORTABLE Number cost(Number lambda, Number mean_argument, Number mean_output,
                               const Smooth& smooth_function) const {
    const Number z = std::min(std::max(mean_argument, lower), upper);
    Number cost = 0;
    if (is_relu) {
      const Number height = -lower * upper / (upper - lower);
      const Number excess = upper / (upper - lower) * (z - lower) - std::max(z, Number(0));
      cost = std::max(-lambda, Number(0)) * (excess + Number(1e-4) * height);
    } else {
      cost = lambda * (smooth_function(z) - mean_output);
    }
    return std::isnan(cost) ? 0 : cost;
  }
};

}  // namespace provenn
