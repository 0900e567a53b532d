// The activations f(x) = x P(x), where the gate P rises from 0 to 1. All have one shape: f'' has
// just two zeros, and is positive between them. So from the left, the slope falls from 0, rises
// through 0 at the only minimum of f, and falls again to 1. Each gate argues for its two zeros.
#include <cmath>
#include <numbers>

#include "exact/elementary.hpp"
#include "model/special_functions.hpp"

namespace provenn::functions {
namespace {

constexpr Interval exactly(double x) { return Interval::point(x); }

/// Encloses the constant that was rounded to a positive `x`.
constexpr Interval about(double x) {
  return {x * (1 - 2 * unit_roundoff), x * (1 + 2 * unit_roundoff)};
}

struct Landmarks {
  double first_inflection;
  double minimum;
  double second_inflection;
  /// Beyond this on either side, f is within rounding of a ReLU.
  double reach;
};

/// The landmarks are this near to the true points. No second or third derivative passes 2, so a
/// function is within twice the square of this of the extreme that it has there.
constexpr double landmark_error = 1e-15;

/// P(x) = (1 + erf(s x)) / 2, so f'' = 2 P' (1 - s² x²).
template <bool is_gelu>
struct ErfGate {
  static constexpr double scale = is_gelu ? std::numbers::sqrt2 / 2 : 1;
  static constexpr Interval s = is_gelu ? about(scale) : exactly(1);
  static constexpr Landmarks landmarks{-1 / scale, -0.5315968851493932 / scale, 1 / scale, 20};

  static double value(double x) { return std::erfc(-scale * x) / 2; }
  static double slope(double x) { return scale / 2 * erf.slope(scale * x); }
  static Interval enclose(Interval x) { return exactly(0.5) * (exactly(1) + provenn::erf(s * x)); }
  static Interval enclose_slope(Interval x) { return exactly(0.5) * s * erf.enclose_slope(s * x); }
  static Interval curvature_of_product(Interval x) {
    return exactly(2) * enclose_slope(x) * (exactly(1) - provenn::square(s * x));
  }
};

/// f'' = P' (2 - x tanh(x / 2)), and the subtracted term grows with |x|.
struct SigmoidGate {
  static constexpr Landmarks landmarks{-2.3993572805154675, -1.2784645427610737, 2.3993572805154675,
                                       100};

  static double value(double x) { return sigmoid.value(x); }
  static double slope(double x) { return sigmoid.slope(x); }
  static Interval enclose(Interval x) { return sigmoid.enclose(x); }
  static Interval enclose_slope(Interval x) { return sigmoid.enclose_slope(x); }
  static Interval curvature_of_product(Interval x) {
    return enclose_slope(x) * (exactly(2) - x * tanh.enclose(exactly(0.5) * x));
  }
};

/// P = sigmoid(u) with u = 2k (x + c x³), so f'' = P' (2 + x u'' / u' - x u' tanh(u / 2)). Up to
/// |x| = 1 the last term is below 2. From there it grows at a rate above 1, and x u'' / u' at a
/// rate below 0.6.
template <bool is_float32>
struct CubicGate {
  static constexpr double scale = 2 * (is_float32 ? float32_gelu_scale : 0.7978845608028654);
  static constexpr double cubic = is_float32 ? float32_gelu_cubic : 0.044715;
  static constexpr double inflection = is_float32 ? 1.418503977128071 : 1.4185040087908283;
  static constexpr Landmarks landmarks{
      -inflection, is_float32 ? -0.7524614044087227 : -0.7524614220710163, inflection, 20};

  static double inner(double x) { return scale * x * (1 + cubic * x * x); }
  static double value(double x) { return sigmoid.value(inner(x)); }
  static double slope(double x) {
    return sigmoid.slope(inner(x)) * scale * (1 + 3 * cubic * x * x);
  }

  /// 1 + n c x²
  static Interval growth(double n, Interval x) {
    return exactly(1) + exactly(n) * about(cubic) * provenn::square(x);
  }
  static Interval inner(Interval x) { return about(scale) * x * growth(1, x); }
  static Interval enclose(Interval x) { return sigmoid.enclose(inner(x)); }
  static Interval enclose_slope(Interval x) {
    return sigmoid.enclose_slope(inner(x)) * about(scale) * growth(3, x);
  }
  static Interval curvature_of_product(Interval x) {
    const Interval rate = growth(3, x);
    const Interval pull = x * about(scale) * rate * tanh.enclose(exactly(0.5) * inner(x));
    return enclose_slope(x) * (exactly(4) - exactly(2) / rate - pull);
  }
};

/// P = tanh(softplus(x)) = w / (w + 2) with w = eˣ (eˣ + 2), and P' = (1 - P²) σ for the sigmoid σ.
/// So f'' = P' (2 + x g) with g = 1 - σ - 2 P σ. That falls, and passes 0 left of x = 0, so on
/// either side -x g grows with |x| wherever it is positive.
struct MishGate {
  static constexpr Landmarks landmarks{-2.256376396360793, -1.1924312145154952, 1.4905711794854284,
                                       100};

  static double value(double x) { return 1 / (1 + 2 / (std::exp(x) * (std::exp(x) + 2))); }
  static double slope(double x) { return (1 - value(x) * value(x)) * sigmoid.value(x); }
  static Interval enclose(Interval x) {
    const Interval power = provenn::exp(x);
    return exactly(1) / (exactly(1) + exactly(2) / (power * (power + exactly(2))));
  }
  static Interval enclose_slope(Interval x) {
    return (exactly(1) - provenn::square(enclose(x))) * sigmoid.enclose(x);
  }
  static Interval curvature_of_product(Interval x) {
    const Interval g = exactly(1) - sigmoid.enclose(x) * (exactly(1) + exactly(2) * enclose(x));
    return enclose_slope(x) * (exactly(2) + x * g);
  }
};

template <typename Gate>
struct Gated {
  static constexpr Landmarks marks = Gate::landmarks;
  static constexpr Interval within_reach{-marks.reach, marks.reach};

  static double value(double x) { return x == -infinity ? 0 : x * Gate::value(x); }
  static double slope(double x) {
    const double near = within_reach.clamp(x);
    return Gate::value(near) + near * Gate::slope(near);
  }
  static double next_inflection(double x) {
    if (x < marks.first_inflection) return marks.first_inflection;
    return x < marks.second_inflection ? marks.second_inflection : infinity;
  }

  // Beyond its reach, each of P, f and f' lies between its value there and its limit.
  static Interval value_at(double x) {
    const Interval near = exactly(within_reach.clamp(x));
    const Interval gate = intersect(Gate::enclose(near), {0, 1});
    if (x > marks.reach) return intersect(exactly(x) * hull(gate, exactly(1)), {0, x});
    const Interval product = intersect(near * gate, hull(near, {}));
    return x < -marks.reach ? hull(product, {}) : product;
  }
  static Interval slope_at(double x) {
    const Interval near = exactly(within_reach.clamp(x));
    const Interval slope = Gate::enclose(near) + near * Gate::enclose_slope(near);
    return within_reach.contains(x) ? slope : hull(slope, exactly(x > 0 ? 1 : 0));
  }

  /// The range of a function that is monotone between the given landmarks.
  template <Interval (*at)(double), auto... turns>
  static Interval range_of(Interval x) {
    if (x.lower == x.upper) return at(x.lower);
    Interval range = hull(at(x.lower), at(x.upper));
    const auto visit = [&]<auto turn>() {
      constexpr double place = marks.*turn;
      if (x.upper < place - 2 * landmark_error || x.lower > place + 2 * landmark_error) return;
      static const Interval extreme =
          at(place) + Interval::ball(0, 2 * landmark_error * landmark_error);
      range = hull(range, extreme);
    };
    (visit.template operator()<turns>(), ...);
    return range;
  }

  // The sign is what makes a relaxation tight, and the formula loses it on a wide range.
  static Interval curvature(Interval x) {
    const Interval convex{marks.first_inflection, marks.second_inflection};
    constexpr double stray = 2 * landmark_error;
    Interval bounds{-1.2, 1.2};
    if (x.lower >= convex.lower && x.upper <= convex.upper) bounds.lower = -stray;
    if (x.upper <= convex.lower || x.lower >= convex.upper) bounds.upper = stray;
    if (x.upper < convex.lower - stray || x.lower > convex.upper + stray) bounds.upper = 0;
    if (x.magnitude() > marks.reach) return bounds;
    return intersect(Gate::curvature_of_product(x), bounds);
  }
};

template <typename Gate>
constexpr Function gated(std::string_view name) {
  using Unit = Gated<Gate>;
  return {.name = name,
          .value = Unit::value,
          .slope = Unit::slope,
          .next_inflection = Unit::next_inflection,
          .enclose = Unit::template range_of<Unit::value_at, &Landmarks::minimum>,
          .enclose_slope = Unit::template range_of<Unit::slope_at, &Landmarks::first_inflection,
                                                   &Landmarks::second_inflection>,
          .enclose_curvature = Unit::curvature};
}

}  // namespace

constinit const Function gelu = gated<ErfGate<true>>("gelu");
constinit const Function erf_unit = gated<ErfGate<false>>("erf_unit");
constinit const Function gelu_tanh = gated<CubicGate<false>>("gelu_tanh");
constinit const Function gelu_tanh_float32 = gated<CubicGate<true>>("gelu_tanh_float32");
constinit const Function mish = gated<MishGate>("mish");
constinit const Function silu = gated<SigmoidGate>("silu");

}  // namespace provenn::functions
