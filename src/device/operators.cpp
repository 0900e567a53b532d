#include "device/operators.hpp"

#include <fmt/core.h>

#include <utility>

#include "device/queue.hpp"
#include "model/special_functions.hpp"

namespace provenn::device {

Elementwise elementwise_of(const Function* function) {
  const std::pair<const Function*, Elementwise> known[] = {
      {nullptr, Elementwise::relu},
      {&functions::cos, Elementwise::cos},
      {&functions::erf, Elementwise::erf},
      {&functions::erf_unit, Elementwise::erf_unit},
      {&functions::exp, Elementwise::exp},
      {&functions::gelu, Elementwise::gelu},
      {&functions::gelu_tanh, Elementwise::gelu_tanh},
      {&functions::gelu_tanh_float32, Elementwise::gelu_tanh},
      {&functions::log, Elementwise::log},
      {&functions::mish, Elementwise::mish},
      {&functions::reciprocal, Elementwise::reciprocal},
      {&functions::sigmoid, Elementwise::sigmoid},
      {&functions::silu, Elementwise::silu},
      {&functions::sin, Elementwise::sin},
      {&functions::softplus, Elementwise::softplus},
      {&functions::sqrt, Elementwise::sqrt},
      {&functions::square, Elementwise::square},
      {&functions::tanh, Elementwise::tanh}};
  for (const auto& [each, operation] : known) {
    if (each == function) return operation;
  }
  throw Failure(fmt::format("it has no kernel for {}", function->name));
}

}  // namespace provenn::device
