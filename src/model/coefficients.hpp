#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "exact/interval.hpp"
#include "exact/rational.hpp"

namespace provenn {

/// A list of exact numbers, each with its nearest double, which must be finite.
class Coefficients {
 public:
  /// Stored floats: each double is the exact value.
  explicit Coefficients(std::vector<double> values) : nearest_(std::move(values)) {}
  explicit Coefficients(std::vector<Rational> values);
  /// Numbers, such as decimals in a file, whose exact values are worked out only on demand.
  Coefficients(std::vector<double> nearest, std::function<Rational(std::size_t)> exact)
      : nearest_(std::move(nearest)), exact_(std::move(exact)) {}

  std::size_t size() const { return nearest_.size(); }
  std::span<const double> nearest() const { return nearest_; }
  /// Whether each number is known to be its nearest double.
  bool all_doubles() const { return !exact_; }
  Rational exact(std::size_t index) const;
  Interval enclosure(std::size_t index) const;

 private:
  std::vector<double> nearest_;
  std::function<Rational(std::size_t)> exact_;
};

}  // namespace provenn
