#include "exact/interval.hpp"

namespace provenn {
namespace {

using rounding::below;

double product_down(double a, double b) {
  if (a == 0 || b == 0) return 0;
  if (std::abs(a) == 1 || std::abs(b) == 1) return a * b;
  return (a > 0) == (b > 0) ? std::max(0.0, below(a * b)) : below(a * b);
}

double least_product(Interval a, Interval b) {
  if (a.lower >= 0) return product_down(b.lower >= 0 ? a.lower : a.upper, b.lower);
  if (a.upper <= 0) return product_down(b.upper >= 0 ? a.lower : a.upper, b.upper);
  return std::min(product_down(a.lower, b.upper), product_down(a.upper, b.lower));
}

}  // namespace

Interval Interval::ball(double centre, double radius) {
  if (!std::isfinite(centre) || !std::isfinite(radius)) return whole();
  return point(centre) + Interval{-radius, radius};
}

double Interval::radius() const {
  return finite() ? (*this - point(middle())).magnitude() : infinity;
}

Interval operator*(Interval a, Interval b) { return {least_product(a, b), -least_product(-a, b)}; }

Interval operator/(Interval a, Interval b) {
  if (b.contains(0)) return Interval::whole();
  return a * Interval{below(1 / b.upper), -below(-1 / b.lower)};
}

Interval square(Interval a) {
  const Interval size{std::max({a.lower, -a.upper, 0.0}), a.magnitude()};
  return size * size;
}

}  // namespace provenn
