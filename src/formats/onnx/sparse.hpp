#pragma once

#include <optional>

#include "formats/onnx/builder.hpp"

namespace provenn::onnx {

/// One row of values times a matrix, or its transpose, if that is large and nearly all zeros, as in
/// networks that are constructed and not trained. Each result is then a node that reads only what
/// it needs.
std::optional<Tensor> sparse_product(Builder& builder, const Tensor& row, const Tensor& matrix,
                                     bool transposed);

}  // namespace provenn::onnx
