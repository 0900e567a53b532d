#include "model/special_functions.hpp"

#include <cmath>
#include <numbers>

#include "exact/elementary.hpp"

namespace provenn::functions {
namespace {

constexpr Interval unity = Interval::point(1);

double never_inflects(double /*x*/) { return infinity; }
double inflects_at_zero(double x) { return x < 0 ? 0 : infinity; }

/// 1 - x², in a form that keeps its digits near both zeros.
Interval one_less_square(Interval x) {
  const Interval size{std::max({x.lower, -x.upper, 0.0}), x.magnitude()};
  const auto at = [](double end) {
    return (unity - Interval::point(end)) * (unity + Interval::point(end));
  };
  return {at(size.upper).lower, at(size.lower).upper};
}

/// A derivative that has the sign of `sign`, and whose enclosure may have lost that.
Interval with_sign_of(Interval sign, Interval derivative) {
  return intersect(derivative, {sign.lower < 0 ? -infinity : 0, sign.upper > 0 ? infinity : 0});
}

Interval asin_slope(Interval x) {
  if (!(x.magnitude() <= 1)) return Interval::whole();
  return intersect(unity / provenn::sqrt(one_less_square(x)), {1, infinity});
}

Interval asin_curvature(Interval x) {
  if (!(x.magnitude() <= 1)) return Interval::whole();
  const Interval slope = asin_slope(x);
  return with_sign_of(x, x * slope * provenn::square(slope));
}

Interval acosh_slope(Interval x) {
  if (!(x.lower >= 1)) return Interval::whole();
  return intersect(unity / provenn::sqrt((x - unity) * (x + unity)), {0, infinity});
}

Interval asinh_slope(Interval x) {
  return intersect(unity / provenn::sqrt(unity + provenn::square(x)), {0, 1});
}

Interval atanh_slope(Interval x) {
  return x.magnitude() < 1 ? unity / one_less_square(x) : Interval::whole();
}

Interval erf_slope(Interval x) {
  constexpr double peak = 2 * std::numbers::inv_sqrtpi;
  // Beyond this, exp takes a slow path to say that the slope is next to nothing.
  constexpr double farthest = 700;
  const Interval power = -provenn::square(x);
  Interval bell = provenn::exp(max(power, Interval::point(-farthest)));
  if (power.lower < -farthest) bell.lower = 0;
  return Interval::ball(peak, unit_roundoff) * bell;
}

Interval tan_slope(Interval x) {
  const Interval y = provenn::tan(x);
  return y.finite() ? unity + provenn::square(y) : Interval::whole();
}

}  // namespace

const Function acos{
    .name = "acos",
    .value = [](double x) { return std::acos(x); },
    .slope = [](double x) { return -1 / std::sqrt(1 - x * x); },
    .next_inflection = inflects_at_zero,
    .enclose = provenn::acos,
    .enclose_slope = [](Interval x) { return -asin_slope(x); },
    .enclose_curvature = [](Interval x) { return -asin_curvature(x); },
};

const Function acosh{
    .name = "acosh",
    .value = [](double x) { return std::acosh(x); },
    .slope = [](double x) { return 1 / std::sqrt(x * x - 1); },
    .next_inflection = never_inflects,
    .enclose = provenn::acosh,
    .enclose_slope = acosh_slope,
    .enclose_curvature =
        [](Interval x) {
          const Interval slope = acosh_slope(x);
          return x.lower >= 1 ? -x * slope * provenn::square(slope) : Interval::whole();
        },
};

const Function asin{
    .name = "asin",
    .value = [](double x) { return std::asin(x); },
    .slope = [](double x) { return 1 / std::sqrt(1 - x * x); },
    .next_inflection = inflects_at_zero,
    .enclose = provenn::asin,
    .enclose_slope = asin_slope,
    .enclose_curvature = asin_curvature,
};

const Function asinh{
    .name = "asinh",
    .value = [](double x) { return std::asinh(x); },
    .slope = [](double x) { return 1 / std::hypot(1.0, x); },
    .next_inflection = inflects_at_zero,
    .enclose = provenn::asinh,
    .enclose_slope = asinh_slope,
    .enclose_curvature =
        [](Interval x) {
          const Interval slope = asinh_slope(x);
          return intersect(-x * slope * provenn::square(slope), {-0.4, 0.4});
        },
};

const Function atanh{
    .name = "atanh",
    .value = [](double x) { return std::atanh(x); },
    .slope = [](double x) { return 1 / (1 - x * x); },
    .next_inflection = inflects_at_zero,
    .enclose = provenn::atanh,
    .enclose_slope = atanh_slope,
    .enclose_curvature =
        [](Interval x) {
          const Interval slope = atanh_slope(x);
          return slope.finite() ? Interval::point(2) * x * provenn::square(slope)
                                : Interval::whole();
        },
};

const Function cosh{
    .name = "cosh",
    .value = [](double x) { return std::cosh(x); },
    .slope = [](double x) { return std::sinh(x); },
    .next_inflection = never_inflects,
    .enclose = provenn::cosh,
    .enclose_slope = provenn::sinh,
    .enclose_curvature = provenn::cosh,
};

const Function erf{
    .name = "erf",
    .value = [](double x) { return std::erf(x); },
    .slope = [](double x) { return 2 * std::numbers::inv_sqrtpi * std::exp(-x * x); },
    .next_inflection = inflects_at_zero,
    .enclose = provenn::erf,
    .enclose_slope = erf_slope,
    .enclose_curvature =
        [](Interval x) { return intersect(Interval::point(-2) * x * erf_slope(x), {-1, 1}); },
};

const Function sinh{
    .name = "sinh",
    .value = [](double x) { return std::sinh(x); },
    .slope = [](double x) { return std::cosh(x); },
    .next_inflection = inflects_at_zero,
    .enclose = provenn::sinh,
    .enclose_slope = provenn::cosh,
    .enclose_curvature = provenn::sinh,
};

const Function softplus{
    .name = "softplus",
    .value = [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); },
    .slope = [](double x) { return sigmoid.value(x); },
    .next_inflection = never_inflects,
    .enclose = provenn::softplus,
    .enclose_slope = [](Interval x) { return sigmoid.enclose(x); },
    .enclose_curvature = [](Interval x) { return sigmoid.enclose_slope(x); },
};

const Function tan{
    .name = "tan",
    .value = [](double x) { return std::tan(x); },
    .slope = [](double x) { return 1 / (std::cos(x) * std::cos(x)); },
    .next_inflection = [](double x) { return sin.next_inflection(x); },
    .enclose = provenn::tan,
    .enclose_slope = tan_slope,
    .enclose_curvature =
        [](Interval x) {
          const Interval y = provenn::tan(x);
          return Interval::point(2) * y * (unity + provenn::square(y));
        },
};

}  // namespace provenn::functions
