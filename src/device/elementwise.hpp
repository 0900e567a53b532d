#pragma once

#include <cmath>
#include <cstdint>

#include "device/table.hpp"

namespace provenn::device {

/// The nonlinear operators, as a device knows them.
enum class Elementwise : std::uint8_t {
  relu,
  maximum,
  minimum,
  product,
  quotient,
  cos,
  exp,
  log,
  reciprocal,
  sigmoid,
  sin,
  sqrt,
  square,
  tanh,
};

/// An operator's value, and its slopes by the two operands.
struct Tangent {
  float value = 0;
  float by_left = 0;
  float by_right = 0;
};

/// An operator of one operand ignores `y`.
PROVENN_PORTABLE Tangent tangent_of(Elementwise operation, float x, float y = 0) {
  switch (operation) {
    case Elementwise::relu:
      return x > 0 ? Tangent{x, 1} : Tangent{};
    case Elementwise::maximum:
      return x > y ? Tangent{x, 1, 0} : Tangent{y, 0, 1};
    case Elementwise::minimum:
      return x > y ? Tangent{y, 0, 1} : Tangent{x, 1, 0};
    case Elementwise::product:
      return {x * y, y, x};
    case Elementwise::quotient:
      return {x / y, 1 / y, -x / y / y};
    case Elementwise::cos:
      return {cosf(x), -sinf(x)};
    case Elementwise::exp:
      return {expf(x), expf(x)};
    case Elementwise::log:
      return {logf(x), 1 / x};
    case Elementwise::reciprocal:
      return {1 / x, -1 / x / x};
    case Elementwise::sigmoid:
      return {1 / (1 + expf(-x)), 1 / ((1 + expf(-x)) * (1 + expf(x)))};
    case Elementwise::sin:
      return {sinf(x), cosf(x)};
    case Elementwise::sqrt:
      return {sqrtf(x), 0.5F / sqrtf(x)};
    case Elementwise::square:
      return {x * x, 2 * x};
    case Elementwise::tanh:
      return {tanhf(x), 1 / (coshf(x) * coshf(x))};
  }
  return {};
}

}  // namespace provenn::device
