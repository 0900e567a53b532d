#pragma once

#include <functional>

#include "formats/onnx/builder.hpp"

namespace provenn::onnx {

/// Applies a function with jumps to two constants. A computed operand is exact here but rounded
/// when the model runs; where that changes the result, neither reading can be trusted.
Tensor fold_step(const Builder& builder, const Tensor& left, const Tensor& right, Type type,
                 const std::function<double(double, double)>& step);

}  // namespace provenn::onnx
