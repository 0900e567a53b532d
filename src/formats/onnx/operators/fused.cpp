#include <algorithm>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

// Layers of language models that ONNX defines as a few simpler operators.
namespace provenn::onnx {
namespace {

/// An activation of the first operand, which takes the node's attributes, gates the second.
Tensors lower_gated_unit(const Call& call) {
  if (call.input(0).shape != call.input(1).shape) fail("its operands differ in shape");
  const Tensor gate = lower_as(call, call.is_one_of(" SwiGLU ") ? "Swish" : "Gelu", {call.input(0)},
                               call.node.attributes);
  return {call.builder.multiply(gate, call.input(1))};
}

/// Multiplies each row by the matrices of the experts that are chosen for it.
Tensors lower_grouped_matmul(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& experts = call.input(2);
  if (x.rank() != 2 || call.input(1).rank() != 3 || experts.rank() != 2 ||
      experts.shape[0] != x.shape[0]) {
    fail("it needs rows, a stack of matrices, and a list of experts for each row");
  }
  if (std::ranges::any_of(integers_of(experts), [](std::int64_t each) { return each < 0; })) {
    fail("an expert's index is negative");
  }
  const Tensor matrices = call.flag("transB") ? swap_axes(call.input(1), 1, 2) : call.input(1);
  const Tensor products = lower_as(
      call, "MatMul",
      {reshape(x, {x.shape[0], 1, 1, x.shape[1]}), lower_as(call, "Gather", {matrices, experts})});
  const Tensor result = reshape(products, {x.shape[0], experts.shape[1], matrices.shape[2]});
  if (!call.has_input(3)) return {result};
  const Tensor biases = reshape(call.input(3), {matrices.shape[0], matrices.shape[2]});
  return {call.builder.add(result, lower_as(call, "Gather", {biases, experts}))};
}

/// A convolution of each channel over its past, of which the state holds what the kernel reaches.
Tensors lower_causal_convolution(const Call& call) {
  const Tensor& x = call.input(0);
  const std::int64_t dilation = call.integer("dilation", 1);
  if (x.rank() != 3 || call.input(1).rank() != 3 || dilation < 1 || dilation > largest_size) {
    fail("it needs data and weights of three axes, and a positive `dilation`");
  }
  const Shape history{x.shape[0], x.shape[1], (call.input(1).shape[2] - 1) * dilation};
  call.builder.make_room(history);
  const Tensor past =
      call.has_input(3) ? reshape(call.input(3), history) : broadcast(scalar(0, x.type), history);
  const Tensor whole = call.builder.concatenate({past, x}, 2);
  Tensors operands{whole, call.input(1)};
  if (call.has_input(2)) operands.push_back(call.input(2));
  Tensor result =
      lower_as(call, "Conv", operands, {{"group", x.shape[1]}, {"dilations", Integers{dilation}}});
  const std::string activation = call.text("activation", "none");
  if (activation == "silu" || activation == "swish") {
    result = lower_as(call, "Swish", {result});
  } else if (activation != "none") {
    fail<Unsupported>("the `activation` {} is not supported", activation);
  }
  return {result, take(whole, 2, progression(x.shape[2], history[2]))};
}

}  // namespace

Operators fused_operators() {
  return {
      {"CausalConvWithState", lower_causal_convolution, 4, "activation dilation"},
      {"GeGLU", lower_gated_unit, 2, "approximate"},
      {"GroupedMatMul", lower_grouped_matmul, 4, "transB"},
      {"SwiGLU", lower_gated_unit, 2, "alpha"},
  };
}

}  // namespace provenn::onnx
