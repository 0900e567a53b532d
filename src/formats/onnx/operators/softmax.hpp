#pragma once

#include <cstddef>

#include "formats/onnx/builder.hpp"

namespace provenn::onnx {

Tensor softmax(Builder& builder, const Tensor& x, std::size_t axis);
Tensor log_softmax(Builder& builder, const Tensor& x, std::size_t axis);

}  // namespace provenn::onnx
