#include "policy/probability/arithmetic.hpp"

#include "model/jani/errors.hpp"

namespace provenn::policy {

Interval combine(jani::StateFormula::Kind kind, Interval left, Interval right,
                 const std::string& /*place*/) {
  using enum jani::StateFormula::Kind;
  if (kind == minimum) return min(left, right);
  if (kind == maximum) return max(left, right);
  if (!left.finite() || !right.finite()) return Interval::whole();
  if (kind == sum) return left + right;
  if (kind == difference) return left - right;
  return kind == product ? left * right : left / right;
}

Extended combine(jani::StateFormula::Kind kind, const Extended& left, Extended right,
                 const std::string& place) {
  using enum jani::StateFormula::Kind;
  if (kind == minimum || kind == maximum) {
    return (sign_of_difference(left, right) < 0) == (kind == minimum) ? left : right;
  }
  const auto require = [&](bool has_value) {
    if (has_value) return;
    throw jani::UnanswerableProperty(
        place +
        ": this divides by zero, or combines an infinite expectation so that it has no value");
  };
  if (kind == difference) right = {-right.finite, -right.infinite};
  if (kind == sum || kind == difference) {
    require(left.infinite * right.infinite >= 0);
    const int infinite = left.infinite != 0 ? left.infinite : right.infinite;
    return infinite != 0 ? Extended{0, infinite} : Extended{left.finite + right.finite};
  }
  if (kind == quotient) {
    require(right != Extended{});
    right = {right.infinite != 0 ? Rational(0) : 1 / right.finite};
  }
  if (left.infinite == 0 && right.infinite == 0) return {left.finite * right.finite};
  const int sign = sign_of_difference(left, {}) * sign_of_difference(right, {});
  require(sign != 0);
  return {0, sign};
}

}  // namespace provenn::policy
