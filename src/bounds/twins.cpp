#include "bounds/twins.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "bounds/skeleton.hpp"

namespace provenn {
namespace {

using TwinPoint = std::pair<double, double>;

// The two axes cut the hexagon into pieces on which both ReLUs are linear. Each corner of a piece
// is within a few roundings of one of these points.
std::array<TwinPoint, 13> corners_of(const TwinRange& range) {
  const Interval d = range.difference;
  const auto low = [&](double wanted) {
    const double z = range.first.clamp(wanted);
    return TwinPoint{z, range.second.clamp(z + d.lower)};
  };
  const auto high = [&](double wanted) {
    const double z = range.first.clamp(wanted);
    return TwinPoint{z, range.second.clamp(z + d.upper)};
  };
  const auto at_kink = [&](double wanted) {
    return TwinPoint{low(wanted).first, Interval{low(wanted).second, high(wanted).second}.clamp(0)};
  };
  const auto [left, right] = range.first;
  return {low(left),
          high(left),
          at_kink(left),
          low(right),
          high(right),
          at_kink(right),
          low(0),
          high(0),
          at_kink(0),
          low(-d.lower),
          high(-d.upper),
          low(range.second.lower - d.lower),
          high(range.second.upper - d.upper)};
}

// Of all triangles of corners around the point, those that are lowest and highest there are faces
// of the hull. This only guesses their slopes, on a hexagon that is widened so as not to be flat.
TwinPlanes guess_faces(TwinRange range, TwinPoint point) {
  const double room = 1e-3 * range.difference.magnitude() + 1e-9 * range.first.magnitude();
  range.difference = range.difference + Interval{-room, room};
  range.first = range.first + Interval{-room, room};
  range.second = range.second + Interval{-room, room};
  struct Corner {
    double z;  // These two are measured from the point.
    double d;
    double height;
    bool operator==(const Corner&) const = default;
  };
  std::array<Corner, 13> corners{};
  std::size_t count = 0;
  for (const auto& [z, other] : corners_of(range.narrowed())) {
    corners[count] = {z - point.first, (other - z) - (point.second - point.first),
                      std::max(other, 0.0) - std::max(z, 0.0)};
    if (std::find(&corners[0], &corners[count], corners[count]) == &corners[count]) ++count;
  }

  const auto cross = [](const Corner& a, const Corner& b) { return a.z * b.d - a.d * b.z; };
  TwinPlanes faces;
  Interval heights{infinity, -infinity};
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double wc = cross(corners[i], corners[j]);
      for (std::size_t k = 0; k < j; ++k) {
        const auto &a = corners[i], &b = corners[j], &c = corners[k];
        const double wa = cross(b, c);
        const double wb = cross(c, a);
        const double area = wa + wb + wc;
        if (std::min({wa * area, wb * area, wc * area}) < 0 || area == 0) continue;
        const double height = (wa * a.height + wb * b.height + wc * c.height) / area;
        if (heights.contains(height)) continue;
        const double by_z =
            (a.height * (b.d - c.d) + b.height * (c.d - a.d) + c.height * (a.d - b.d)) / area;
        const double by_d =
            (a.height * (c.z - b.z) + b.height * (a.z - c.z) + c.height * (b.z - a.z)) / area;
        if (!(std::abs(by_z) + std::abs(by_d) < 4)) continue;
        if (height < heights.lower) faces.lower = {by_d - by_z, by_d};
        if (height > heights.upper) faces.upper = {by_d - by_z, by_d};
        heights = hull(heights, Interval::point(height));
      }
    }
  }
  return faces;
}

// By the mean value theorem f(z') - f(z) is s · d for d = z' - z and a slope s between them. Then
// s · d - a · d is extreme at the ends of s and d, whatever a is, and the chords are the best a.
TwinPlanes relax_by_slopes(const Function& function, const TwinRange& range) {
  const Interval slopes = function.enclose_slope(hull(range.first, range.second));
  const Interval d = range.difference;
  const auto excess = [&](double slope) { return (slopes - Interval::point(slope)) * d; };
  if (!slopes.finite()) return {{0, 0, -infinity}, {0, 0, infinity}};
  const double positive = d.straddles_zero() ? d.upper / d.width() : d.lower >= 0 ? 1 : 0;
  const double below = slopes.upper - positive * slopes.width();
  const double above = slopes.lower + positive * slopes.width();
  return {{below, below, excess(below).lower}, {above, above, excess(above).upper}};
}

}  // namespace

TwinRange TwinRange::narrowed() const {
  return {intersect(first, second - difference), intersect(second, first + difference),
          intersect(difference, second - first)};
}

// The shares are uneven, so that the point is on no diagonal, where two faces would tie.
std::pair<double, double> TwinRange::centre() const {
  const double z = first.lower + 0.4987 * first.width();
  const Interval others = intersect(second, Interval::point(z) + difference);
  return {z, others.lower + 0.5029 * others.width()};
}

std::pair<double, double> TwinRange::inside_near(double z, double other) const {
  const auto [middle, other_middle] = centre();
  z = first.clamp(z);
  other = intersect(second, Interval::point(z) + difference).clamp(other);
  return {z + 1e-4 * (middle - z), other + 1e-4 * (other_middle - other)};
}

double least_of_twins(UnitTerm first, UnitTerm second, const TwinRange& range) {
  const TwinRange narrow = range.narrowed();
  if (narrow.empty()) return infinity;
  double least = infinity;
  for (const auto& [z, other] : corners_of(narrow)) {
    least = std::min(least, first.lambda * std::max(z, 0.0) - first.mu * z +
                                second.lambda * std::max(other, 0.0) - second.mu * other);
  }
  const double steepness =
      std::abs(first.lambda) + std::abs(first.mu) + std::abs(second.lambda) + std::abs(second.mu);
  const double size = steepness * (narrow.first.magnitude() + narrow.second.magnitude());
  if (!(size <= largest_magnitude)) return -infinity;
  return least - rounding_share(16) * size - underflow_allowance;
}

TwinPlanes relax_twins(const Function* function, const TwinRange& range, TwinPoint point) {
  assert(!range.empty() && !is_staircase(function));
  if (function != nullptr) return relax_by_slopes(*function, range);
  auto [lower, upper] = guess_faces(range, point);
  lower.offset = least_of_twins({-1, -lower.first}, {1, lower.second}, range);
  upper.offset = -least_of_twins({1, upper.first}, {-1, -upper.second}, range);
  return {lower, upper};
}

}  // namespace provenn
