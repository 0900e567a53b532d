#include "model/log_add.hpp"

#include "exact/elementary.hpp"

namespace provenn {
namespace {

Interval log_add_at(double a, double b) {
  const Interval greater = Interval::point(std::max(a, b));
  if (!std::isfinite(a) || !std::isfinite(b)) return greater;
  return greater + softplus(Interval::point(std::min(a, b)) - greater);
}

}  // namespace

// It rises with each operand, and is above both.
Interval log_add(Interval a, Interval b) {
  return {std::max({log_add_at(a.lower, b.lower).lower, a.lower, b.lower}),
          log_add_at(a.upper, b.upper).upper};
}

}  // namespace provenn
