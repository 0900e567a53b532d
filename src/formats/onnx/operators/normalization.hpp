#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/onnx/builder.hpp"

namespace provenn::onnx {

enum class Centring : std::uint8_t { none, on_mean };

/// c / sqrt(mean(c²) + epsilon) over the given axes, where c is x, or x less its mean.
Tensor standardize(Builder& builder, const Tensor& x, const std::vector<std::size_t>& axes,
                   double epsilon, Centring centring = Centring::on_mean);

}  // namespace provenn::onnx
