#include "solvers/safe_dual_bound.hpp"

#include <cassert>
#include <cmath>
#include <limits>
#include <vector>

namespace provenn {

// Multiplied out, the bound is a sum of products, and `size` is the sum of their magnitudes. Each
// passes through at most one rounding for each row in the residual, one for each row and column in
// the sum, and two multiplications. If rounding gives a residual the wrong sign, and so the wrong
// end of the box, the loss is still at most the residual's error times the box's magnitude.
// Underflow costs an operation at most the least normal double, which the box then scales.
double safe_dual_bound(std::span<const double> objective, std::span<const Interval> box,
                       std::span<const DualRow> rows) {
  struct Residual {
    double value = 0;
    double size = 0;
  };
  std::vector<Residual> residuals(box.size());
  const auto add = [&](double factor, std::span<const double> coefficients) {
    assert(coefficients.size() <= box.size());
    for (std::size_t j = 0; j < coefficients.size(); ++j) {
      residuals[j].value += factor * coefficients[j];
      residuals[j].size += std::abs(factor * coefficients[j]);
    }
  };

  add(1, objective);
  double sum = 0;
  double size = 0;
  for (const auto& [multiplier, coefficients, range] : rows) {
    const double term = multiplier * (multiplier > 0 ? range.upper : range.lower);
    if (multiplier == 0 || !std::isfinite(term)) continue;
    add(-multiplier, coefficients);
    sum += term;
    size += std::abs(term);
  }
  double scale = 1;
  for (std::size_t j = 0; j < box.size(); ++j) {
    sum += residuals[j].value * (residuals[j].value > 0 ? box[j].upper : box[j].lower);
    size += residuals[j].size * box[j].magnitude();
    scale += box[j].magnitude();
  }
  const std::size_t roundings = 2 * rows.size() + box.size() + 4;
  const double underflow = 4 * static_cast<double>(roundings) * std::numeric_limits<double>::min();
  const double bound = sum + (rounding_share(roundings) * size + underflow * scale);
  return std::isfinite(bound) ? bound : infinity;
}

}  // namespace provenn
