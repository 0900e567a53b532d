#include "formats/onnx/operators/activation.hpp"

#include <algorithm>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/softmax.hpp"
#include "model/special_functions.hpp"

namespace provenn::onnx {
namespace {

template <Tensor (*normalize)(Builder&, const Tensor&, std::size_t)>
Tensor lower_softmax(const Call& call, const Tensor& x) {
  if (call.opset >= 13) {
    return normalize(call.builder, x, resolve_axis(call.integer("axis", -1), x.rank()));
  }
  // Older opsets normalise over the axis and all those after it together.
  const std::size_t axis = resolve_axis(call.integer("axis", 1), x.rank());
  const Shape matrix{extent_of(x.shape, 0, axis), extent_of(x.shape, axis, x.rank())};
  return reshape(normalize(call.builder, reshape(x, matrix), 1), x.shape);
}

Tensor lower_relu(const Call& call, const Tensor& x) { return relu(call.builder, x); }
Tensor lower_abs(const Call& call, const Tensor& x) { return call.builder.absolute(x); }
Tensor lower_softsign(const Call& call, const Tensor& x) { return softsign(call.builder, x); }

template <const Function* function>
Tensor lower_curve(const Call& call, const Tensor& x) {
  return call.builder.apply(*function, x);
}

Tensor lower_leaky_relu(const Call& call, const Tensor& x) {
  return leaky_relu(call.builder, x, scalar(call.real("alpha", 0.01F)));
}

Tensor lower_prelu(const Call& call, const Tensor& x) {
  Tensor slope = call.input(1);
  // Before broadcasting came to PRelu, a vector held a slope for each channel.
  if (call.opset < 7 && slope.rank() == 1 && x.rank() > 2) slope.shape.resize(x.rank() - 1, 1);
  if (common_shape(x.shape, slope.shape) != x.shape) {
    fail("slopes of shape {} do not fit an input of shape {}", describe(slope.shape),
         describe(x.shape));
  }
  return leaky_relu(call.builder, x, slope);
}

Tensor clip_limit(const Call& call, std::string_view name, std::size_t index, double none) {
  if (call.has_input(index)) {
    if (call.has(name)) fail("`{}` is given both as an attribute and an input", name);
    return reshape(call.input(index), {});
  }
  if (!call.has(name) || call.attribute<double>(name) == none) return scalar(none);
  return scalar(call.real(name, 0));
}

Tensor lower_clip(const Call& call, const Tensor& x) {
  return clip(call.builder, x, clip_limit(call, "min", 1, -infinity),
              clip_limit(call, "max", 2, infinity));
}

/// Computes relu(x) + alpha (exp(min(x, 0) / width) - 1)
Tensor exponential_unit(Builder& builder, const Tensor& x, double alpha, double width) {
  const Tensor negative = builder.divide(builder.minimum(x, scalar(0)), scalar(width));
  const Tensor tail = builder.subtract(builder.apply(functions::exp, negative), scalar(1));
  return builder.add(relu(builder, x), builder.multiply(tail, scalar(alpha)));
}

Tensor lower_elu(const Call& call, const Tensor& x) {
  return exponential_unit(call.builder, x, call.real("alpha", 1), 1);
}

Tensor lower_celu(const Call& call, const Tensor& x) {
  const double alpha = call.real("alpha", 1);
  return exponential_unit(call.builder, x, alpha, alpha);
}

Tensor lower_selu(const Call& call, const Tensor& x) {
  const Tensor unit = exponential_unit(call.builder, x, call.real("alpha", 1.67326319F), 1);
  return call.builder.multiply(unit, scalar(call.real("gamma", 1.05070102F)));
}

Tensor lower_gelu(const Call& call, const Tensor& x) {
  const std::string form = call.text("approximate", "none");
  if (form != "none" && form != "tanh")
    fail("`approximate` is `{}`, and not `none` or `tanh`", form);
  return call.builder.apply(form == "tanh" ? functions::gelu_tanh : functions::gelu, x);
}

Tensor lower_hard_sigmoid(const Call& call, const Tensor& x) {
  return hard_sigmoid(call.builder, x, call.real("alpha", 0.2F), call.real("beta", 0.5F));
}

Tensor lower_hard_swish(const Call& call, const Tensor& x) {
  // The specification defines it through HardSigmoid, whose attributes are float32.
  return call.builder.multiply(x, hard_sigmoid(call.builder, x, 1.0F / 6, 0.5));
}

Tensor lower_swish(const Call& call, const Tensor& x) {
  Builder& builder = call.builder;
  const Tensor alpha = scalar(call.real("alpha", 1));
  if (alpha.is_all(0)) return builder.multiply(x, scalar(0.5));
  return builder.divide(builder.apply(functions::silu, builder.multiply(x, alpha)), alpha);
}

template <Tensor (*activate)(const Call&, const Tensor&)>
Tensors counted(const Call& call) {
  const Tensor& x = call.input(0);
  if (!x.is_constant()) call.neuron_counts[call.node.operator_name] += x.size();
  return {activate(call, x)};
}

}  // namespace

Tensor relu(Builder& builder, const Tensor& x) { return builder.maximum(x, scalar(0, x.type)); }

Tensor leaky_relu(Builder& builder, const Tensor& x, const Tensor& slope) {
  // With slopes below 1 the function is convex, and a single maximum.
  if (slope.is_constant() &&
      std::ranges::all_of(slope.numbers->nearest(), [](double each) { return each < 1; })) {
    return builder.maximum(x, builder.multiply(x, slope));
  }
  // One ReLU serves both pieces, so that the search has one neuron to split and not two.
  const Tensor positive = relu(builder, x);
  return builder.add(positive, builder.multiply(builder.subtract(x, positive), slope));
}

Tensor clip(Builder& builder, const Tensor& x, const Tensor& lowest, const Tensor& highest) {
  return builder.minimum(builder.maximum(x, lowest), highest);
}

Tensor hard_sigmoid(Builder& builder, const Tensor& x, double slope, double offset) {
  const Tensor line = builder.add(builder.multiply(x, scalar(slope)), scalar(offset));
  return clip(builder, line, scalar(0), scalar(1));
}

Tensor softsign(Builder& builder, const Tensor& x) {
  return builder.divide(x, builder.add(builder.absolute(x), scalar(1)));
}

Operators activation_operators() {
  return {
      {"Abs", counted<lower_abs>},
      {"Celu", counted<lower_celu>, 1, "alpha"},
      {"Clip", counted<lower_clip>, 3, "min max"},
      {"Elu", counted<lower_elu>, 1, "alpha"},
      {"Gelu", counted<lower_gelu>, 1, "approximate"},
      {"HardSigmoid", counted<lower_hard_sigmoid>, 1, "alpha beta"},
      {"HardSwish", counted<lower_hard_swish>},
      {"LeakyRelu", counted<lower_leaky_relu>, 1, "alpha"},
      {"LogSoftmax", counted<lower_softmax<log_softmax>>, 1, "axis"},
      {"Mish", counted<lower_curve<&functions::mish>>},
      {"PRelu", counted<lower_prelu>, 2},
      {"Relu", counted<lower_relu>},
      {"Selu", counted<lower_selu>, 1, "alpha gamma"},
      {"Sigmoid", counted<lower_curve<&functions::sigmoid>>},
      {"Softmax", counted<lower_softmax<softmax>>, 1, "axis"},
      {"Softplus", counted<lower_curve<&functions::softplus>>},
      {"Softsign", counted<lower_softsign>},
      {"Swish", counted<lower_swish>, 1, "alpha"},
      {"Tanh", counted<lower_curve<&functions::tanh>>},
  };
}

}  // namespace provenn::onnx
