#include "systems/flow/algebras.hpp"

#include <array>

namespace provenn::systems {

// What the factor may differ by from its middle goes into the offset.
void AffineAlgebra::add_term(Interval factor, Number number, Interval& offset) {
  if (factor == Interval{} || range(number) == Interval{}) return;
  const double middle = factor.finite() ? factor.middle() : 0;
  if (factor != Interval::point(middle))
    offset = offset + (factor - Interval::point(middle)) * range(number);
  terms_.push_back({middle, number});
  work_ += 300;
}

AffineAlgebra::Number AffineAlgebra::sum(std::span<const Scaled<Number>> terms, Interval offset,
                                         Interval known) {
  terms_.clear();
  Interval total = offset;
  for (const auto& [factor, number] : terms) {
    total = total + times(factor, range(number));
    add_term(factor, number, offset);
  }
  total = narrowed(total, known);
  return terms_.empty() ? any_in(total) : arithmetic.sum(terms_, offset, total);
}

// a · b = p · b + q · a - p · q + (a - p)(b - q), where p and q are the middles.
AffineAlgebra::Number AffineAlgebra::sum(std::span<const ScaledProduct<Number>> terms) {
  terms_.clear();
  Interval offset;
  for (const auto& [factor, left, right] : terms) {
    const Interval a = range(left);
    const Interval b = range(right);
    if (a == Interval{} || b == Interval{}) continue;
    if (!a.finite() || !b.finite()) return any_in(Interval::whole());
    const Interval p = Interval::point(a.middle());
    const Interval q = Interval::point(b.middle());
    offset = offset + times(factor, (a - p) * (b - q) - p * q);
    add_term(times(factor, p), right, offset);
    add_term(times(factor, q), left, offset);
    work_ += 500;
  }
  return terms_.empty() ? any_in(offset) : arithmetic.sum(terms_, offset);
}

AffineAlgebra::Number AffineAlgebra::between(Number one, Number other) {
  constexpr Interval half = Interval::point(0.5);
  const Interval known = hull(range(one), range(other));
  const double gap = range(arithmetic.difference(one, other)).magnitude();
  if (!(gap < known.width())) return any_in(known);
  return sum(std::array{Scaled<Number>{half, one}, Scaled<Number>{half, other}},
             half * Interval{-gap, gap}, known);
}

}  // namespace provenn::systems
