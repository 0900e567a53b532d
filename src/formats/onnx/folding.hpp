#pragma once

#include "base/context.hpp"
#include "formats/onnx/tensor.hpp"

// Arithmetic on constants. It is exact, so that a computed weight means what it would as nodes.
namespace provenn::onnx {

/// Element by element, on two constants of one shape. Integer division truncates.
Tensor fold(Operation operation, const Tensor& left, const Tensor& right, Context& context);

/// The product of a matrix and the transpose of another of the same width.
Tensor fold_product(const Tensor& left, const Tensor& right, Context& context);

/// Constants one after another, as a vector.
Tensor join_constants(const Tensors& parts);

}  // namespace provenn::onnx
