#pragma once

#include <span>
#include <vector>

#include "systems/domains/affine_arithmetic.hpp"

// The two kinds of number that a `Series` may have as its coefficients.
namespace provenn::systems {

template <typename Number>
struct Scaled {
  Interval factor{};
  Number number{};
};

template <typename Number>
struct ScaledProduct {
  Interval factor{};
  Number left{};
  Number right{};
};

/// Two enclosures of the same number meet, unless there is no such number. Then either will do.
inline Interval narrowed(Interval one, Interval other) {
  const Interval both = intersect(one, other);
  return both.empty() ? one : both;
}

inline Interval times(Interval factor, Interval number) {
  return factor == Interval::point(1) ? number : factor * number;
}

/// Intervals, which are cheap, and bound the remainder.
class IntervalAlgebra {
 public:
  using Number = Interval;

  static Interval any_in(Interval range) { return range; }
  static Interval range(Interval number) { return number; }
  Interval sum(std::span<const Scaled<Interval>> terms, Interval offset) {
    for (const auto& [factor, number] : terms) offset = offset + times(factor, number);
    work += 120 * static_cast<double>(terms.size());
    return offset;
  }
  Interval sum(std::span<const ScaledProduct<Interval>> terms) {
    Interval total;
    for (const auto& [factor, left, right] : terms) total = total + times(factor, left * right);
    work += 200 * static_cast<double>(terms.size());
    return total;
  }
  static Interval product(Interval left, Interval right) { return left * right; }
  static Interval squared(Interval number) { return square(number); }
  Interval apply(const Function& function, Interval operand) {
    work += 1200;
    return function.enclose(operand);
  }
  static Interval extreme(bool greatest, Interval left, Interval right) {
    return greatest ? max(left, right) : min(left, right);
  }
  static Interval between(Interval one, Interval other) { return hull(one, other); }

  double work = 0;
};

/// Affine forms, which keep each coefficient's dependence on the state and the controller's output.
class AffineAlgebra {
 public:
  using Number = AffineArithmetic::Number;

  Number any_in(Interval range) { return arithmetic.any_in(range); }
  Interval range(Number number) const { return arithmetic.range(number); }
  /// The result is known to lie in `known` too.
  Number sum(std::span<const Scaled<Number>> terms, Interval offset,
             Interval known = Interval::whole());
  Number sum(std::span<const ScaledProduct<Number>> terms);
  Number product(Number left, Number right) { return arithmetic.product(left, right); }
  Number squared(Number number) { return arithmetic.product(number, number); }
  Number apply(const Function& function, Number operand) {
    return arithmetic.apply(function, operand);
  }
  Number extreme(bool greatest, Number left, Number right) {
    return arithmetic.extreme(greatest, left, right);
  }
  /// Any number between the two.
  Number between(Number one, Number other);

  double work() const { return work_ + arithmetic.work(); }

  AffineArithmetic arithmetic;

 private:
  void add_term(Interval factor, Number number, Interval& offset);

  std::vector<AffineArithmetic::Term> terms_;
  double work_ = 0;
};

}  // namespace provenn::systems
