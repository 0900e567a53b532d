#pragma once

#include <cstddef>
#include <string_view>

#include "formats/onnx/builder.hpp"

namespace provenn::onnx {

/// The row-major positions in a tensor of this shape that GatherElements reads, or ScatterElements
/// writes. The indices must be constant.
Integers element_positions(const Shape& shape, const Tensor& indices, std::size_t axis);

/// Writes each update to its row-major position in the data. The `reduction` is ONNX's name for
/// how it is joined with what is there, or `none` to replace that.
Tensor scatter(Builder& builder, const Tensor& data, const Integers& positions,
               const Tensor& updates, std::string_view reduction);

}  // namespace provenn::onnx
