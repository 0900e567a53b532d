#include "model/function.hpp"

#include <cmath>
#include <numbers>

#include "exact/elementary.hpp"

namespace provenn::functions {
namespace {

constexpr Interval one = Interval::point(1);
constexpr Interval two = Interval::point(2);

double no_inflection(double /*x*/) { return infinity; }
double inflection_at_zero(double x) { return x < 0 ? 0 : infinity; }

double next_multiple_of_pi(double x, double offset) {
  return (std::floor((x - offset) * std::numbers::inv_pi + 1e-9) + 1) * std::numbers::pi + offset;
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

Interval enclose_logistic(Interval x) {
  return intersect(one / (one + provenn::exp(-x)), Interval{0, 1});
}

Interval enclose_logistic_slope(Interval x) {
  const Interval y = enclose_logistic(x);
  return intersect(y * (one - y), Interval{0, 0.25});
}

// Convex below zero and concave above, which the enclosure keeps exactly.
Interval enclose_logistic_curvature(Interval x) {
  return {x.upper > 0 ? -0.1 : 0, x.lower < 0 ? 0.1 : 0};
}

}  // namespace

const Function sigmoid{
    .name = "sigmoid",
    .value = logistic,
    .slope = [](double x) { return logistic(x) * logistic(-x); },
    .next_inflection = inflection_at_zero,
    .enclose = enclose_logistic,
    .enclose_slope = enclose_logistic_slope,
    .enclose_curvature = enclose_logistic_curvature,
};

// tanh(x) = 2 sigmoid(2x) - 1
const Function tanh{
    .name = "tanh",
    .value = [](double x) { return std::tanh(x); },
    .slope = [](double x) { return 4 * logistic(2 * x) * logistic(-2 * x); },
    .next_inflection = inflection_at_zero,
    .enclose = [](Interval x) { return intersect(two * enclose_logistic(two * x) - one, {-1, 1}); },
    .enclose_slope = [](Interval x) { return two * two * enclose_logistic_slope(two * x); },
    .enclose_curvature =
        [](Interval x) { return Interval::point(8) * enclose_logistic_curvature(x); },
};

const Function exp{
    .name = "exp",
    .value = [](double x) { return std::exp(x); },
    .slope = [](double x) { return std::exp(x); },
    .next_inflection = no_inflection,
    .enclose = provenn::exp,
    .enclose_slope = provenn::exp,
    .enclose_curvature = provenn::exp,
};

const Function log{
    .name = "log",
    .value = [](double x) { return std::log(x); },
    .slope = [](double x) { return 1 / x; },
    .next_inflection = no_inflection,
    .enclose = provenn::log,
    .enclose_slope = [](Interval x) { return one / x; },
    .enclose_curvature = [](Interval x) { return -provenn::square(one / x); },
};

const Function sqrt{
    .name = "sqrt",
    .value = [](double x) { return std::sqrt(x); },
    .slope = [](double x) { return 0.5 / std::sqrt(x); },
    .next_inflection = no_inflection,
    .enclose = provenn::sqrt,
    .enclose_slope = [](Interval x) { return Interval::point(0.5) / provenn::sqrt(x); },
    .enclose_curvature =
        [](Interval x) { return x.lower >= 0 ? Interval{-infinity, 0} : Interval::whole(); },
};

const Function sin{
    .name = "sin",
    .value = [](double x) { return std::sin(x); },
    .slope = [](double x) { return std::cos(x); },
    .next_inflection = [](double x) { return next_multiple_of_pi(x, 0); },
    .enclose = provenn::sin,
    .enclose_slope = provenn::cos,
    .enclose_curvature = [](Interval x) { return -provenn::sin(x); },
};

const Function cos{
    .name = "cos",
    .value = [](double x) { return std::cos(x); },
    .slope = [](double x) { return -std::sin(x); },
    .next_inflection = [](double x) { return next_multiple_of_pi(x, std::numbers::pi / 2); },
    .enclose = provenn::cos,
    .enclose_slope = [](Interval x) { return -provenn::sin(x); },
    .enclose_curvature = [](Interval x) { return -provenn::cos(x); },
};

const Function atan{
    .name = "atan",
    .value = [](double x) { return std::atan(x); },
    .slope = [](double x) { return 1 / (1 + x * x); },
    .next_inflection = inflection_at_zero,
    .enclose = provenn::atan,
    .enclose_slope = [](Interval x) { return one / (one + provenn::square(x)); },
    .enclose_curvature =
        [](Interval x) {
          const Interval signs{x.upper > 0 ? -1.0 : 0.0, x.lower < 0 ? 1.0 : 0.0};
          return intersect(-two * x / provenn::square(one + provenn::square(x)), signs);
        },
};

const Function square{
    .name = "square",
    .value = [](double x) { return x * x; },
    .slope = [](double x) { return 2 * x; },
    .next_inflection = no_inflection,
    .enclose = provenn::square,
    .enclose_slope = [](Interval x) { return two * x; },
    .enclose_curvature = [](Interval /*x*/) { return two; },
};

const Function reciprocal{
    .name = "reciprocal",
    .value = [](double x) { return 1 / x; },
    .slope = [](double x) { return -1 / (x * x); },
    .next_inflection = no_inflection,
    .enclose = [](Interval x) { return one / x; },
    .enclose_slope = [](Interval x) { return -provenn::square(one / x); },
    .enclose_curvature = [](Interval x) { return two * provenn::square(one / x) / x; },
};

}  // namespace provenn::functions
