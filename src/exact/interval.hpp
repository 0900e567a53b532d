#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "exact/rational.hpp"

namespace provenn {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The relative error of one operation on doubles, in any rounding mode.
inline constexpr double unit_roundoff = 0x1p-52;

/// A sum of products whose every term passes through at most `operations` roundings, in any order
/// and fused or not, is off by at most this share of the sum of the terms' magnitudes, underflow
/// apart (Higham's γ). The factor of two lets that sum of magnitudes be rounded too.
constexpr double rounding_share(std::size_t operations) {
  return 2 * static_cast<double>(operations + 2) * unit_roundoff;
}

/// A closed set of reals. Every operation encloses its exact result, and an end that cannot be
/// bounded is infinite, never NaN.
struct Interval {
  double lower = 0;
  double upper = 0;

  static constexpr Interval point(double value) { return {value, value}; }
  static constexpr Interval whole() { return {-infinity, infinity}; }
  static Interval around(const Rational& value) { return {round_down(value), round_up(value)}; }
  /// All numbers within `radius` of `centre`; the whole line if either is not finite.
  static Interval ball(double centre, double radius);

  bool empty() const { return lower > upper; }
  bool finite() const { return std::isfinite(lower) && std::isfinite(upper); }
  bool contains(double value) const { return lower <= value && value <= upper; }
  bool straddles_zero() const { return lower < 0 && upper > 0; }
  double magnitude() const { return std::max(std::abs(lower), std::abs(upper)); }
  double clamp(double value) const { return std::min(std::max(value, lower), upper); }

  /// These two are rounded to nearest.
  double width() const { return upper - lower; }
  double middle() const { return clamp(lower / 2 + upper / 2); }
  /// At least the distance from `middle()` to either end.
  double radius() const;

  bool operator==(const Interval&) const = default;
};

inline Interval intersect(Interval a, Interval b) {
  return {std::max(a.lower, b.lower), std::min(a.upper, b.upper)};
}
inline Interval hull(Interval a, Interval b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}
inline Interval max(Interval a, Interval b) {
  return {std::max(a.lower, b.lower), std::max(a.upper, b.upper)};
}
inline Interval min(Interval a, Interval b) {
  return {std::min(a.lower, b.lower), std::min(a.upper, b.upper)};
}
inline Interval operator-(Interval a) { return {-a.upper, -a.lower}; }

namespace rounding {

/// A double below every real that can have been rounded to `rounded`. The absolute term covers
/// underflow, even where results are flushed to zero.
inline double below(double rounded) {
  if (std::isnan(rounded)) return -infinity;
  const double finite = std::min(rounded, std::numeric_limits<double>::max());
  return finite - (std::abs(finite) * 2 * unit_roundoff + 2 * std::numeric_limits<double>::min());
}

inline double sum_down(double a, double b) {
  const bool exact = a == 0 || b == 0 || (a == -b && std::isfinite(a));
  return exact ? a + b : below(a + b);
}

}  // namespace rounding

/// Sums with 0, differences of equals, and products with 0 or ±1 stay exact, so that plain ties
/// such as relu(x) >= 0 survive.
inline Interval operator+(Interval a, Interval b) {
  return {rounding::sum_down(a.lower, b.lower), -rounding::sum_down(-a.upper, -b.upper)};
}
inline Interval operator-(Interval a, Interval b) { return a + -b; }
Interval operator*(Interval a, Interval b);
/// The whole line if `b` contains zero.
Interval operator/(Interval a, Interval b);
Interval square(Interval a);

}  // namespace provenn
