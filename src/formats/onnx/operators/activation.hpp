#pragma once

#include "formats/onnx/builder.hpp"

// The activations that other operators also apply.
namespace provenn::onnx {

Tensor relu(Builder& builder, const Tensor& x);
Tensor leaky_relu(Builder& builder, const Tensor& x, const Tensor& slope);
Tensor clip(Builder& builder, const Tensor& x, const Tensor& lowest, const Tensor& highest);
Tensor hard_sigmoid(Builder& builder, const Tensor& x, double slope, double offset);
Tensor softsign(Builder& builder, const Tensor& x);

}  // namespace provenn::onnx
