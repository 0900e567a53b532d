#include "formats/onnx/operators/normalization.hpp"

#include <algorithm>
#include <numeric>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "model/cone.hpp"
#include "model/facts.hpp"

namespace provenn::onnx {
namespace {

/// An input with a number for each channel, shaped to broadcast over the data.
Tensor per_channel(const Call& call, std::size_t index) {
  const Tensor& x = call.input(0);
  if (x.rank() < 2) fail("it needs a batch and channels, but gets the shape {}", describe(x.shape));
  Shape shape(x.shape.begin() + 1, x.shape.end());
  // Before opset 9, `spatial` = 0 gave each pixel of a channel its own statistics.
  if (call.flag("spatial", true)) std::fill(shape.begin() + 1, shape.end(), 1);
  return reshape(call.input(index), shape);
}

double epsilon_of(const Call& call) { return call.real("epsilon", 1e-5F); }

Tensor deviation(Builder& builder, const Tensor& variance, double epsilon) {
  const Tensor padded = builder.add(variance, scalar(epsilon));
  if (padded.is_constant() &&
      std::ranges::any_of(padded.numbers->nearest(), [](double each) { return each <= 0; })) {
    fail("a variance plus `epsilon` is not positive");
  }
  return builder.apply(functions::sqrt, padded);
}

Tensors lower_batch_normalization(const Call& call) {
  const auto& outputs = call.node.outputs;
  if (call.flag("training_mode") || std::ssize(outputs) - std::ranges::count(outputs, "") > 1) {
    fail<Unsupported>("training mode is not supported; export the model in evaluation mode");
  }
  Builder& builder = call.builder;
  const Tensor factor = builder.divide(per_channel(call, 1),
                                       deviation(builder, per_channel(call, 4), epsilon_of(call)));
  const Tensor centred = builder.subtract(call.input(0), per_channel(call, 3));
  return {builder.add(builder.multiply(centred, factor), per_channel(call, 2))};
}

/// The data with mean 0 and variance 1 over all axes from `first` on.
Tensor standardize_from(const Call& call, std::size_t first) {
  const Tensor& x = call.input(0);
  std::vector<std::size_t> axes(x.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  return standardize(call.builder, x, axes, epsilon_of(call));
}

Tensors lower_instance_normalization(const Call& call) {
  const Tensor scale = per_channel(call, 1);
  return {call.builder.add(call.builder.multiply(standardize_from(call, 2), scale),
                           per_channel(call, 2))};
}

Tensors lower_layer_normalization(const Call& call) {
  const std::size_t axis = resolve_axis(call.integer("axis", -1), call.input(0).rank());
  Tensor result = call.builder.multiply(standardize_from(call, axis), call.input(1));
  if (call.has_input(2)) result = call.builder.add(result, call.input(2));
  if (result.shape != call.input(0).shape) fail("its scale or bias does not fit the input's shape");
  return {result};
}

}  // namespace

Tensor standardize(Builder& builder, const Tensor& x, const std::vector<std::size_t>& axes,
                   double epsilon, Centring centring) {
  const Tensor centred =
      centring == Centring::none ? x : builder.subtract(x, builder.mean(x, axes));
  const Tensor variance = builder.mean(builder.multiply(centred, centred), axes);
  const Tensor divisor = deviation(builder, variance, epsilon);
  Tensor result = builder.divide(centred, divisor);
  // `find_limits` would see these two facts as well, but only by a walk over every row.
  if (!x.is_constant() && x.size() > 0 && epsilon > 0) {
    Graph& graph = builder.graph();
    graph.limit(node_of(graph, node_of(graph, divisor.values.front()).left.front()),
                {epsilon, infinity});
    const std::size_t count = x.size() / variance.size();
    graph.limit(result.values, limits_of_standardized(count, round_down(Rational(1, count)),
                                                      centring == Centring::on_mean));
  }
  return result;
}

Operators normalization_operators() {
  return {
      {"BatchNormalization", lower_batch_normalization, 5,
       "epsilon is_test momentum spatial training_mode"},
      {"InstanceNormalization", lower_instance_normalization, 3, "epsilon"},
      {"LayerNormalization", lower_layer_normalization, 3, "axis epsilon stash_type"},
  };
}

}  // namespace provenn::onnx
