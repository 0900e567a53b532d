#include "formats/onnx/operators.hpp"

#include <algorithm>
#include <utility>

#include "formats/onnx/masks.hpp"

namespace provenn::onnx {

Operators all_operators() {
  Operators all;
  for (const auto family : {activation_operators,    arithmetic_operators,
                            attention_operators,     bitwise_operators,
                            classical_operators,     constant_operators,
                            control_flow_operators,  convolution_operators,
                            einsum_operators,        fused_operators,
                            grid_sample_operators,   indexing_operators,
                            logic_operators,         loss_operators,
                            matrix_operators,        norm_operators,
                            normalization_operators, pooling_operators,
                            quantization_operators,  quantized_layer_operators,
                            ranking_operators,       rearrangement_operators,
                            recurrent_operators,     reduction_operators,
                            resize_operators,        scatter_operators,
                            sequence_operators,      shape_operators}) {
    const Operators members = family();
    all.insert(all.end(), members.begin(), members.end());
  }
  return all;
}

Tensor lower_as(const Call& call, std::string_view name, const Tensors& operands,
                Attributes attributes) {
  static const Operators operators = all_operators();
  const auto found = std::ranges::find(operators, name, &Operator::name);
  if (found == operators.end()) fail<Unsupported>("it needs {}, which is not supported", name);
  StoredNode node;
  node.operator_name = name;
  node.name = call.node.name;
  node.inputs.resize(operands.size(), call.node.name);
  node.outputs = {call.node.name};
  node.attributes = std::move(attributes);
  Call step{node, {}, newest_opset, call.builder, call.neuron_counts, call.run};
  for (const Tensor& operand : operands) step.inputs.push_back(&operand);
  return std::move(lower_with_masks(*found, step).front());
}

}  // namespace provenn::onnx
