#include "bounds/relaxation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "bounds/staircase_relaxation.hpp"

namespace provenn {
namespace {

// A line's slope is guessed from the function's values at the ends of this many equal segments.
constexpr int segments = 15;
using Samples = std::array<double, segments + 1>;

// The slope, per segment, of the samples' lower convex hull over the given segment.
double hull_slope(const Samples& samples, double sign, int segment) {
  std::array<int, segments + 1> corners{};
  int count = 0;
  const auto slope = [&](int a, int b) { return sign * (samples[b] - samples[a]) / (b - a); };
  for (int next = 0; next <= segments; ++next) {
    while (count > 1 &&
           slope(corners[count - 2], corners[count - 1]) >= slope(corners[count - 1], next)) {
      --count;
    }
    corners[count++] = next;
  }
  int right = 1;
  while (corners[right] <= segment) ++right;
  return slope(corners[right - 1], corners[right]);
}

// g(z) = factor · f(z) - slope · z, whose least value is the offset of a valid line.
struct Difference {
  const Function& function;
  double factor;
  double slope;

  Interval at(double z) const {
    const Interval point = Interval::point(z);
    return Interval::point(factor) * function.enclose(point) - Interval::point(slope) * point;
  }

  // A guess, by regula falsi on the derivative, of where a convex g is least.
  double lowest_point(Interval piece) const {
    const auto derivative = [&](double z) { return factor * function.slope(z) - slope; };
    double left = derivative(piece.lower);
    double right = derivative(piece.upper);
    if (left >= 0) return piece.lower;
    if (right <= 0) return piece.upper;
    const double enough = 1e-4 * std::min(-left, right);
    double z = piece.middle();
    for (int step = 0; step < 20; ++step) {
      const double here = derivative(z);
      if (!(std::abs(here) > enough)) break;
      (here < 0 ? piece.lower : piece.upper) = z;
      (here < 0 ? left : right) = here;
      const double share = left / (left - right);
      z = piece.clamp(piece.lower + (share > 0.02 && share < 0.98 ? share : 0.5) * piece.width());
    }
    return z;
  }

  // With g'' in [m, M], g is at least its chord less max(M, 0) · width² / 8, and at least any
  // tangent plus min(m, 0) · distance² / 2. Both hold on any piece; one is tight if g is concave
  // there, and the other if it is convex.
  double least(Interval piece) const {
    const Interval curvature = Interval::point(factor) * function.enclose_curvature(piece);
    const Interval width = Interval::point(piece.upper) - Interval::point(piece.lower);
    const Interval sag = Interval{0, std::max(curvature.upper, 0.0)} * square(width);
    const double by_chord =
        (min(at(piece.lower), at(piece.upper)) - Interval::point(0.125) * sag).lower;
    if (curvature.upper <= 0) return by_chord;

    const double touch = lowest_point(piece);
    const Interval distance = piece - Interval::point(touch);
    const Interval gradient =
        Interval::point(factor) * function.enclose_slope(Interval::point(touch)) -
        Interval::point(slope);
    const Interval bend = Interval{std::min(curvature.lower, 0.0), 0} * square(distance);
    return std::max(by_chord,
                    (at(touch) + gradient * distance + Interval::point(0.5) * bend).lower);
  }
};

// A line below sign · f. The slope is a guess, and the offset makes it valid.
Line line_below(const Function& function, double sign, Interval bounds, double slope) {
  const double offset = least_difference(function, sign, slope, bounds);
  if (std::isfinite(offset)) return {slope, offset};
  return {0, (Interval::point(sign) * function.enclose(bounds)).lower};
}

}  // namespace

// The range is cut at the function's inflections, so that each piece is convex or concave and its
// bound tight. Past a few pieces, as for a sine, plain interval arithmetic takes the rest.
double least_difference(const Function& function, double factor, double slope, Interval bounds) {
  constexpr int most_pieces = 4;
  if (function.staircase != nullptr)
    return least_stairs_difference(function, factor, slope, bounds);
  if (!std::isfinite(factor) || !std::isfinite(slope)) return -infinity;
  const Difference difference{function, factor, slope};
  double least = infinity;
  double start = bounds.lower;
  for (int pieces = 0; pieces < most_pieces; ++pieces) {
    const double end = std::clamp(function.next_inflection(start), start, bounds.upper);
    least = std::min(least, difference.least({start, end}));
    if (end == bounds.upper) return least;
    start = end;
  }
  const Interval rest{start, bounds.upper};
  return std::min(
      least,
      (Interval::point(factor) * function.enclose(rest) - Interval::point(slope) * rest).lower);
}

Lines relax(const Function& function, Interval bounds, double share) {
  if (function.staircase != nullptr) return relax_stairs(function, bounds, share);
  if (!bounds.finite()) return {{0, -infinity}, {0, infinity}};
  const double step = bounds.width() / segments;
  Samples samples;
  for (int i = 0; i <= segments; ++i) {
    samples[i] = function.value(bounds.clamp(bounds.lower + i * step));
  }
  const int segment = std::clamp(static_cast<int>(share * segments), 0, segments - 1);
  const auto below = [&](double sign) {
    // Differences of samples are all rounding on a very narrow interval.
    const double slope = step > 1e-7 * bounds.magnitude()
                             ? hull_slope(samples, sign, segment) / step
                             : sign * function.slope(bounds.middle());
    return line_below(function, sign, bounds, slope);
  };
  const Line negated = below(-1);
  return {.lower = below(1), .upper = {-negated.slope, -negated.offset}};
}

}  // namespace provenn
