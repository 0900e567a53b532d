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
Operators attention_operators();
Operators bitwise_operators();
Operators classical_operators();
Operators constant_operators();
Operators control_flow_operators();
Operators convolution_operators();
Operators einsum_operators();
Operators fused_operators();
Operators grid_sample_operators();
Operators indexing_operators();
Operators logic_operators();
Operators loss_operators();
Operators matrix_operators();
Operators norm_operators();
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
Operators sequence_operators();
Operators shape_operators();

Operators all_operators();

/// Whether this input of an operator may be a sequence of tensors.
bool takes_sequence(std::string_view name, std::size_t input);

/// The first result of another operator in its newest version, as a step in lowering `call`.
Tensor lower_as(const Call& call, std::string_view name, const Tensors& operands,
                Attributes attributes = {});

}  // namespace provenn::onnx
