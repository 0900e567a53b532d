#include "model/ball.hpp"

#include <cassert>

namespace provenn {

// The root of 4^k · numerator · denominator is rounded up to an integer of at least 64 bits.
Rational root_from_above(const Rational& square) {
  assert(square >= 0);
  constexpr unsigned bits = 64;
  const mpz_class scaled = (square.get_num() * square.get_den()) << (2 * bits);
  mpz_class root = sqrt(scaled);
  if (root * root < scaled) ++root;
  return Rational(root) / Rational(mpz_class(square.get_den() << bits));
}

Rational NormBall::Axis::offset(std::span<const Rational> inputs) const {
  Rational result = inputs[input] - centre;
  if (from) result -= inputs[*from];
  return result;
}

NormBall NormBall::around(std::span<const double> centre, const Rational& radius, int power) {
  assert(power == 1 || power == 2);
  NormBall ball{.axes = {}, .power = power, .limit = radius};
  if (power == 2) ball.limit *= radius;
  ball.axes.reserve(centre.size());
  for (std::size_t i = 0; i < centre.size(); ++i)
    ball.axes.push_back({.input = i, .centre = centre[i]});
  return ball;
}

Rational NormBall::sum(std::span<const Rational> inputs) const {
  Rational total;
  for (const Axis& axis : axes) {
    const Rational offset = abs(axis.offset(inputs));
    total += axis.weight * (power == 1 ? offset : offset * offset);
  }
  return total;
}

bool NormBall::contains(std::span<const Rational> inputs) const {
  return strict ? sum(inputs) < limit : sum(inputs) <= limit;
}

double NormBall::distance(std::span<const Rational> inputs) const {
  return round_up(power == 1 ? sum(inputs) : root_from_above(sum(inputs)));
}

Rational NormBall::reach(const Axis& axis) const {
  if (limit <= 0) return 0;
  return power == 1 ? Rational(limit / axis.weight) : root_from_above(limit / axis.weight);
}

}  // namespace provenn
