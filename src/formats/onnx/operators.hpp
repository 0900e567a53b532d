#pragma once

#include <cstddef>
#include <limits>
#include <string_view>
#include <vector>

#include "formats/onnx/call.hpp"

namespace provenn::onnx {

struct Operator {
  std::string_view name;
  /// Returns the outputs in order. It may leave out the last ones, or give one the type `other`.
  Tensors (*lower)(const Call&);
  std::size_t most_inputs = 1;
  /// The attributes that it understands, between spaces. Any other makes its node unsupported.
  std::string_view attributes{};
};

using Operators = std::vector<Operator>;

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

// Each family is one file in operators/, and a new operator is a function and a row there.
Operators activation_operators();
Operators arithmetic_operators();
Operators classical_operators();
Operators constant_operators();
Operators control_flow_operators();
Operators convolution_operators();
Operators indexing_operators();
Operators logic_operators();
Operators matrix_operators();
Operators normalization_operators();
Operators pooling_operators();
Operators quantization_operators();
Operators quantized_layer_operators();
Operators ranking_operators();
Operators rearrangement_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators scatter_operators();
Operators shape_operators();

Operators all_operators();

}  // namespace provenn::onnx
