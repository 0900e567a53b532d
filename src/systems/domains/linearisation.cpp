#include "systems/domains/linearisation.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "bounds/relaxation.hpp"
#include "bounds/skeleton.hpp"
#include "exact/elementary.hpp"

namespace provenn::systems {
namespace {

// The greatest |tanh''|, rounded up.
constexpr double tanh_curvature = 0.77;

// The greatest value of tanh(x) - slope · x, but for rounding. Below zero that is convex, so only
// the ends count. Above zero it is concave, and so under its tangent at any point.
double tanh_summit(Interval x, double at_lower, double at_upper, double slope, double touch) {
  const double at_ends = std::max(at_lower - slope * x.lower, at_upper - slope * x.upper);
  if (x.upper <= 0) return at_ends;
  const Interval concave{std::max(x.lower, 0.0), x.upper};
  touch = concave.clamp(touch);
  const double value = tanh_near(touch);
  const double rise = 1 - value * value - slope;
  return std::max(
      at_ends, value - slope * touch + rise * ((rise > 0 ? concave.upper : concave.lower) - touch));
}

// Networks have tanh by the hundred, so it is bounded in plain doubles. Each value is off by at
// most `tanh_error` and each slope by twice that, and `rounding` covers those with the few other
// steps.
Linearisation linearise_tanh(Interval x) {
  const double at_lower = tanh_near(x.lower);
  const double at_upper = tanh_near(x.upper);
  const double width = x.width();
  Linearisation line;
  if (width < 1e-4) {
    line.slope = 1 - at_lower * at_upper;
    const double first = at_lower - line.slope * x.lower;
    const double last = at_upper - line.slope * x.upper;
    const double sag = tanh_curvature * width * width / 8;
    line.gap = {std::min(first, last) - sag, std::max(first, last) + sag};
  } else {
    line.slope = std::clamp((at_upper - at_lower) / width, 1e-100, 1.0);
    const double root = std::sqrt(1 - line.slope);
    const double touch = std::log((1 + root) * (1 + root) / line.slope) / 2;  // tanh' = slope
    line.gap = {-tanh_summit(-x, -at_upper, -at_lower, line.slope, touch),
                tanh_summit(x, at_lower, at_upper, line.slope, touch)};
  }
  const double rounding = tanh_error * (2 + 3 * width) + rounding_share(4) * x.magnitude();
  line.gap = {line.gap.lower - rounding, line.gap.upper + rounding};
  // The sign is kept exactly.
  line.range = {std::max(at_lower - 2 * tanh_error, x.lower >= 0 ? 0.0 : -1.0),
                std::min(at_upper + 2 * tanh_error, x.upper <= 0 ? 0.0 : 1.0)};
  return line;
}

// sigmoid(x) = (1 + tanh(x / 2)) / 2.
Linearisation linearise_sigmoid(Interval x) {
  const Linearisation line = linearise_tanh(Interval::point(0.5) * x);
  const auto moved = [](Interval y) {
    return Interval{y.lower / 2, y.upper / 2} + Interval::point(0.5);
  };
  // The far ends need a relative error, so that a quotient by a small sigmoid has bounds.
  return {line.slope / 4, moved(line.gap),
          x.lower < -20 ? functions::sigmoid.enclose(x) : intersect(moved(line.range), {0, 1})};
}

// f lies within -f'' · width² / 8 of its chord. That is nearly exact where f'' hardly changes, and
// else each convex or concave piece is bounded by itself.
Linearisation linearise_any(const Function& function, Interval x) {
  const Interval range = function.enclose(x);
  if (!range.finite()) return {.range = range};
  const Interval at_lower = function.enclose(Interval::point(x.lower));
  const Interval at_upper = function.enclose(Interval::point(x.upper));
  const double slope = x.width() > 1e-7 * x.magnitude()
                           ? (at_upper.lower - at_lower.lower) / x.width()
                           : function.slope(x.middle());
  if (!std::isfinite(slope)) return {.range = range};
  const Interval curvature = function.enclose_curvature(x);
  const Interval sag = hull(-curvature, {}) * Interval::point(0.125) *
                       square(Interval::point(x.upper) - Interval::point(x.lower));
  if (sag.finite() &&
      (curvature.width() <= 0.1 * curvature.magnitude() || sag.width() < 1e-3 * range.width())) {
    const Interval line = Interval::point(slope);
    return {slope,
            hull(at_lower - line * Interval::point(x.lower),
                 at_upper - line * Interval::point(x.upper)) +
                sag,
            range};
  }
  return {slope,
          {least_difference(function, 1, slope, x), -least_difference(function, -1, -slope, x)},
          range};
}

constexpr int grid_size = 48;

// A factor of a gate at evenly spaced knots.
struct Knots {
  explicit Knots(const Gate::Factor& factor) {
    const auto [lower, upper] = factor.bounds;
    const bool is_sigmoid = factor.function == &functions::sigmoid;
    const double spacing = (upper - lower) / grid_size;
    for (int i = 0; i <= grid_size; ++i) {
      places[i] = i == grid_size ? upper : lower + i * spacing;
      values[i] =
          factor.function == nullptr ? places[i] : tanh_near(places[i] / (is_sigmoid ? 2 : 1));
    }
    if (factor.function != nullptr) {
      // |tanh''| = 2 |t| (1 - t²) at t = tanh, and that of a sigmoid is an eighth of it.
      const double least = std::max({values.front(), -values.back(), 0.0});
      const double most = std::max(-values.front(), values.back());
      const double curvature = std::min(2 * most * (1 - least * least) + 1e-12, tanh_curvature);
      sag = 1.01 * curvature * spacing * spacing / (is_sigmoid ? 64 : 8) + 2 * tanh_error;
    }
    for (double& value : values) value = is_sigmoid ? (1 + value) / 2 : value;
    size = std::max(std::abs(values.front()), std::abs(values.back())) + sag;
  }

  double chord() const {
    return (values.back() - values.front()) / (places.back() - places.front());
  }
  // The two terms that vary in a parabola near the factor, whose argument runs from -1 to 1.
  double rise() const { return (values[15 * grid_size / 16] - values[grid_size / 16]) * 4 / 7; }
  double bend() const { return (values.front() + values.back()) / 2 - values[grid_size / 2]; }
  double middle() const { return (values.front() + values.back()) / 4 + values[grid_size / 2] / 2; }

  std::array<double, grid_size + 1> places{};
  std::array<double, grid_size + 1> values{};
  double sag = 0;   // The function is this near to the broken line through the knots.
  double size = 0;  // It bounds the magnitude of both.
};

// The sums i + j of the corners of all cells that hold a point whose scaled sum lies in the range.
// A cell's corners have three sums in a row, and a knot is within a hundredth of its place.
std::pair<int, int> diagonals_near(Interval range) {
  const auto position = [](double sum) { return (std::clamp(sum, -2.0, 2.0) + 2) * grid_size / 2; };
  return {static_cast<int>(std::ceil(position(range.lower) - 2.05)),
          static_cast<int>(std::floor(position(range.upper) + 2.05))};
}

// Each factor is replaced by the broken line through its knots, and each square by its bilinear
// interpolant. What is left of the product is then bilinear in each cell of the grid, so it is
// extreme at corners of the cells that the octagon meets.
Interval gap_of(const Gate& gate, const Knots& left, const Knots& right, const Plane& plane,
                std::span<const Quadric::Square> squares) {
  const Interval u = gate.left.bounds;
  const Interval v = gate.right.bounds;
  assert(u.width() > 1e-9 * u.magnitude() && v.width() > 1e-9 * v.magnitude());
  const auto [least_sum, most_sum] = diagonals_near(gate.sum);
  const auto [least_lead, most_lead] = diagonals_near(gate.difference);  // Of i - j + `grid_size`.
  std::array<double, grid_size + 1> lowest{};
  std::array<double, grid_size + 1> highest{};
  std::array<double, grid_size + 1> rests{};
  lowest.fill(infinity);
  highest.fill(-infinity);
  for (int i = 0; i <= grid_size; ++i) {
    const int first = std::max({0, least_sum - i, i + grid_size - most_lead});
    const int last = std::min({grid_size, most_sum - i, i + grid_size - least_lead});
    const double along = plane.left_slope * left.places[i];
    for (int j = first; j <= last; ++j)
      rests[j] = left.values[i] * right.values[j] - plane.right_slope * right.places[j] - along;
    for (const Quadric::Square square : squares) {
      const double offset = square.left * left.places[i] + square.offset;
      for (int j = first; j <= last; ++j) {
        const double root = square.right * right.places[j] + offset;
        rests[j] -= square.factor * root * root;
      }
    }
    for (int j = first; j <= last; ++j) {
      lowest[j] = std::min(lowest[j], rests[j]);
      highest[j] = std::max(highest[j], rests[j]);
    }
  }

  double size = left.size * right.size + std::abs(plane.left_slope) * u.magnitude() +
                std::abs(plane.right_slope) * v.magnitude();
  double room = left.sag * right.size + right.sag * left.size + underflow_allowance;
  for (const auto& [factor, of_left, of_right, offset] : squares) {
    const double across = std::hypot(of_left * u.width(), of_right * v.width()) / grid_size;
    const double terms =
        std::abs(of_left) * u.magnitude() + std::abs(of_right) * v.magnitude() + std::abs(offset);
    room += 1.01 * std::abs(factor) * across * across / 4;
    size += 4 * std::abs(factor) * (terms + 2);  // The root is under 2, by the scales.
  }
  room += rounding_share(8) * size;
  const Interval gap{std::ranges::min(lowest), std::ranges::max(highest)};
  return gap.empty() || !(room < infinity) ? Interval::whole() : gap + Interval{-room, room};
}

}  // namespace

Linearisation linearise(const Function& function, Interval bounds) {
  if (!(bounds.magnitude() < largest_magnitude)) return {.range = function.enclose(bounds)};
  if (&function == &functions::tanh) return linearise_tanh(bounds);
  if (&function == &functions::sigmoid) return linearise_sigmoid(bounds);
  return linearise_any(function, bounds);
}

// The parabola through the three Chebyshev nodes of a range with the radius r is off by at most
// |f'''| r³ / 24, and magnifies an error at the nodes by 5/3. At t = tanh, tanh''' is
// 2 (1 - t²)(3t² - 1), whose magnitude peaks where t² is 0 or 2/3.
Parabola fit_parabola(const Function& function, Interval bounds) {
  assert(Gate::takes(&function) && bounds.finite() && bounds.width() > 0);
  const double scale =
      &function == &functions::sigmoid ? 0.5 : 1;  // Of the argument and the value.
  const double middle = bounds.middle();
  const double radius = bounds.radius();
  const double reach = radius * std::numbers::sqrt3 / 2;
  const auto at = [&](double x) { return tanh_near(scale * x); };
  const double below = at(middle - reach);
  const double centre = at(middle);
  const double above = at(middle + reach);

  const Interval squares = square({at(bounds.lower), at(bounds.upper)});
  const auto third = [](double t2) { return std::abs(2 * (1 - t2) * (3 * t2 - 1)); };
  const double most = std::max({third(squares.lower), third(squares.upper),
                                squares.contains(2.0 / 3) ? 2.0 / 3 : 0}) +
                      1e-11;
  const double extent = scale * radius;
  const double room = 1.01 * most * extent * extent * extent / 24 + 2 * tanh_error +
                      rounding_share(8) * (4 + bounds.magnitude());
  return {middle, scale * (above - below) / (2 * reach),
          scale * ((above - centre) + (below - centre)) / (2 * reach * reach),
          Interval::ball(scale * centre + (1 - scale), scale * room)};
}

Plane linearise(const Gate& gate) {
  const Knots left(gate.left);
  const Knots right(gate.right);
  Plane plane{left.chord() * right.middle(), right.chord() * left.middle()};
  plane.gap = gap_of(gate, left, right, plane, {});
  return plane;
}

// The squares are along the axes of the second-order terms, with both arguments scaled.
Quadric fit_quadric(const Gate& gate) {
  const Knots left(gate.left);
  const Knots right(gate.right);
  const double left_scale = 2 / gate.left.bounds.width();
  const double right_scale = 2 / gate.right.bounds.width();
  Quadric quadric{
      {left.rise() * left_scale * right.middle(), right.rise() * right_scale * left.middle()}};
  const double ss = left.bend() * right.middle();
  const double st = left.rise() * right.rise();
  const double tt = right.bend() * left.middle();
  const double angle = std::atan2(st, ss - tt) / 2;
  double s = std::cos(angle);
  double t = std::sin(angle);
  for (Quadric::Square& square : quadric.squares) {
    square = {ss * s * s + st * s * t + tt * t * t, s * left_scale, t * right_scale};
    square.offset =
        -square.left * gate.left.bounds.middle() - square.right * gate.right.bounds.middle();
    s = -std::exchange(t, s);
  }
  quadric.plane.gap = gap_of(gate, left, right, quadric.plane, quadric.squares);
  return quadric;
}

}  // namespace provenn::systems
