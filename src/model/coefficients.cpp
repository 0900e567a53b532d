#include "model/coefficients.hpp"

#include <algorithm>

namespace provenn {

Coefficients::Coefficients(std::vector<Rational> values) : nearest_(values.size()) {
  std::ranges::transform(values, nearest_.begin(), round_nearest);
  if (!std::ranges::all_of(values, is_double)) {
    exact_ = [kept = std::move(values)](std::size_t index) { return kept[index]; };
  }
}

Rational Coefficients::exact(std::size_t index) const {
  return exact_ ? exact_(index) : Rational(nearest_[index]);
}

Interval Coefficients::enclosure(std::size_t index) const {
  const double value = nearest_[index];
  if (!exact_) return Interval::point(value);
  if (value == 0) return Interval::around(exact_(index));
  return {std::nextafter(value, -infinity), std::nextafter(value, infinity)};
}

}  // namespace provenn
