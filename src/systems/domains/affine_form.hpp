#pragma once

#include <span>

#include "exact/interval.hpp"
#include "model/system/slab.hpp"
#include "systems/domains/linear_algebra.hpp"

namespace provenn::systems {

/// An underflow, even one that is flushed to zero, costs an operation less than 1e-307. This covers
/// all of those in one sum of forms, for each unit of the terms' size.
inline constexpr double underflow_per_size = 1e-250;

/// An error below this share of a form's size is mere rounding.
inline constexpr double rounding_level = 1e-13;

/// The empty range, from which a hull starts.
inline constexpr Interval no_numbers{infinity, -infinity};

/// Whether an error is worth a symbol, in a form whose terms' magnitudes add up to `extent`.
inline bool deserves_symbol(double error, double extent) {
  return error < infinity && error > rounding_level * extent + 1e-200;
}

/// A real quantity that is within `error` of weights · x + constant, and lies in `range`. In a
/// zonotope x is the noise symbols, each from -1 to 1; in a star set it is a point of the domain.
struct AffineForm {
  Vector weights{};  ///< Those missing at the end are 0.
  double constant = 0;
  double error = 0;  ///< It may be infinite.
  Interval range = Interval::whole();

  /// Any number in the range, whatever x is.
  static AffineForm any_in(Interval range);

  /// The same quantity in only the first symbols of a zonotope. The others go into the error.
  AffineForm within(std::size_t symbols) &&;

  double at(std::span<const double> point) const { return inner(weights, point) + constant; }
  /// The constant, give or take the error.
  Interval offset() const { return Interval::ball(constant, error); }
  /// Contains every x at which the quantity can lie in `wanted`.
  Slab preimage(Interval wanted) const { return {weights, wanted - offset()}; }
};

}  // namespace provenn::systems
