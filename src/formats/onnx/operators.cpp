#include "formats/onnx/operators.hpp"

namespace provenn::onnx {

Operators all_operators() {
  Operators all;
  for (const auto family :
       {activation_operators,      arithmetic_operators,   classical_operators,
        constant_operators,        control_flow_operators, convolution_operators,
        indexing_operators,        logic_operators,        matrix_operators,
        normalization_operators,   pooling_operators,      quantization_operators,
        quantized_layer_operators, ranking_operators,      rearrangement_operators,
        recurrent_operators,       reduction_operators,    resize_operators,
        scatter_operators,         shape_operators}) {
    const Operators members = family();
    all.insert(all.end(), members.begin(), members.end());
  }
  return all;
}

}  // namespace provenn::onnx
