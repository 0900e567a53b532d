#pragma once

#include <span>

#include "exact/interval.hpp"
#include "model/system/slab.hpp"
#include "systems/domains/linear_algebra.hpp"

namespace provenn::systems {

/// A real quantity that is within `error` of weights · x + constant, and lies in `range`. In a
/// zonotope x is the noise symbols, each from -1 to 1; in a star set it is a point of the domain.
struct AffineForm {
  Vector weights{};  ///< Those missing at the end are 0.
  double constant = 0;
  double error = 0;  ///< It may be infinite.
  Interval range = Interval::whole();

  /// Any number in the range, whatever x is.
  static AffineForm any_in(Interval range);

  double at(std::span<const double> point) const { return inner(weights, point) + constant; }
  /// The constant, give or take the error.
  Interval offset() const { return Interval::ball(constant, error); }
  /// Contains every x at which the quantity can lie in `wanted`.
  Slab preimage(Interval wanted) const { return {weights, wanted - offset()}; }
};

}  // namespace provenn::systems
