#include "device/operators.hpp"

#include <fmt/core.h>

#include <utility>

#include "device/queue.hpp"

namespace provenn::device {

Elementwise elementwise_of(const Function* function) {
  const std::pair<const Function*, Elementwise> known[] = {
      {nullptr, Elementwise::relu},
      {&functions::cos, Elementwise::cos},
      {&functions::exp, Elementwise::exp},
      {&functions::log, Elementwise::log},
      {&functions::reciprocal, Elementwise::reciprocal},
      {&functions::sigmoid, Elementwise::sigmoid},
      {&functions::sin, Elementwise::sin},
      {&functions::sqrt, Elementwise::sqrt},
      {&functions::square, Elementwise::square},
      {&functions::tanh, Elementwise::tanh}};
  for (const auto& [each, operation] : known) {
    if (each == function) return operation;
  }
  throw Failure(fmt::format("it has no kernel for {}", function->name));
}

}  // namespace provenn::device
