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
  log_add,
  product,
  quotient,
  cos,
  erf,
  erf_unit,
  exp,
  gelu,
  gelu_tanh,
  log,
  mish,
  reciprocal,
  sigmoid,
  silu,
  sin,
  softplus,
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

PROVENN_PORTABLE Tangent sigmoid_tangent(float x) {
  return {1 / (1 + expf(-x)), 1 / ((1 + expf(-x)) * (1 + expf(x)))};
}

PROVENN_PORTABLE Tangent erf_tangent(float x) { return {erff(x), 1.1283792F * expf(-x * x)}; }

PROVENN_PORTABLE Tangent softplus_tangent(float x) {
  return {fmaxf(x, 0) + log1pf(expf(-fabsf(x))), 1 / (1 + expf(-x))};
}

/// x times a gate, whose own argument has the slope `rate`.
PROVENN_PORTABLE Tangent gated_tangent(float x, Tangent gate, float rate = 1) {
  return {x * gate.value, gate.value + x * (gate.by_left * rate)};
}

PROVENN_PORTABLE Tangent erf_unit_tangent(float x, float scale) {
  return gated_tangent(x, {erfcf(-scale * x) / 2, erf_tangent(scale * x).by_left / 2}, scale);
}

/// An operator of one operand ignores `y`.
PROVENN_PORTABLE Tangent tangent_of(Elementwise operation, float x, float y = 0) {
  switch (operation) {
    case Elementwise::relu:
      return x > 0 ? Tangent{x, 1} : Tangent{};
    case Elementwise::maximum:
      return x > y ? Tangent{x, 1, 0} : Tangent{y, 0, 1};
    case Elementwise::minimum:
      return x > y ? Tangent{y, 0, 1} : Tangent{x, 1, 0};
    case Elementwise::log_add:
      return {fmaxf(x, y) + log1pf(expf(-fabsf(x - y))), 1 / (1 + expf(y - x)),
              1 / (1 + expf(x - y))};
    case Elementwise::product:
      return {x * y, y, x};
    case Elementwise::quotient:
      return {x / y, 1 / y, -x / y / y};
    case Elementwise::cos:
      return {cosf(x), -sinf(x)};
    case Elementwise::erf:
      return erf_tangent(x);
    case Elementwise::erf_unit:
      return erf_unit_tangent(x, 1);
    case Elementwise::exp:
      return {expf(x), expf(x)};
    case Elementwise::gelu:
      return erf_unit_tangent(x, 0.70710678F);
    case Elementwise::gelu_tanh:
      return gated_tangent(x, sigmoid_tangent(1.5957691F * x * (1 + 0.044715F * x * x)),
                           1.5957691F * (1 + 3 * 0.044715F * x * x));
    case Elementwise::log:
      return {logf(x), 1 / x};
    case Elementwise::mish: {
      const Tangent inner = softplus_tangent(x);
      const float gate = tanhf(inner.value);
      return gated_tangent(x, {gate, 1 - gate * gate}, inner.by_left);
    }
    case Elementwise::reciprocal:
      return {1 / x, -1 / x / x};
    case Elementwise::sigmoid:
      return sigmoid_tangent(x);
    case Elementwise::silu:
      return gated_tangent(x, sigmoid_tangent(x));
    case Elementwise::sin:
      return {sinf(x), cosf(x)};
    case Elementwise::softplus:
      return softplus_tangent(x);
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
