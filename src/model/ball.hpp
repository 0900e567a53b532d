#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "exact/rational.hpp"

namespace provenn {

/// A square root, rounded up by less than 2^-64 of itself. It is exact if it is rational.
Rational root_from_above(const Rational& square);

/// The inputs at which Σ weight · |offset|^power is at most `limit`, for a power of 1 or 2. With
/// weights of 1 that is a ball of the L1 or L2 norm.
struct NormBall {
  /// Its offset is an input, less another if there is one, less the centre. Inputs are named by
  /// their positions, and none is in two axes.
  struct Axis {
    std::size_t input = 0;
    std::optional<std::size_t> from{};
    Rational centre{};
    Rational weight = 1;  ///< It is positive.

    Rational offset(std::span<const Rational> inputs) const;
  };
  std::vector<Axis> axes;
  int power = 2;
  Rational limit{};
  bool strict = false;  ///< The sum must be less than the limit.

  /// All inputs within a radius of a point.
  static NormBall around(std::span<const double> centre, const Rational& radius, int power);

  Rational sum(std::span<const Rational> inputs) const;
  bool contains(std::span<const Rational> inputs) const;
  /// The root of `sum`, rounded up.
  double distance(std::span<const Rational> inputs) const;
  /// No offset along the axis is greater than this. It is exact for a power of 1.
  Rational reach(const Axis& axis) const;
};

}  // namespace provenn
