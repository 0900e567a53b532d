#include <algorithm>
#include <numeric>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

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

Tensor deviation(const Call& call, const Tensor& variance) {
  const Tensor padded = call.builder.add(variance, scalar(call.real("epsilon", 1e-5F)));
  if (padded.is_constant() &&
      std::ranges::any_of(padded.numbers->nearest(), [](double each) { return each <= 0; })) {
    fail("a variance plus `epsilon` is not positive");
  }
  return call.builder.apply(functions::sqrt, padded);
}

Tensors lower_batch_normalization(const Call& call) {
  const auto& outputs = call.node.outputs;
  if (call.flag("training_mode") || std::ssize(outputs) - std::ranges::count(outputs, "") > 1) {
    fail<Unsupported>("training mode is not supported; export the model in evaluation mode");
  }
  Builder& builder = call.builder;
  const Tensor factor = builder.divide(per_channel(call, 1), deviation(call, per_channel(call, 4)));
  const Tensor centred = builder.subtract(call.input(0), per_channel(call, 3));
  return {builder.add(builder.multiply(centred, factor), per_channel(call, 2))};
}

/// The data with mean 0 and variance 1 over all axes from `first` on.
Tensor standardize(const Call& call, std::size_t first) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  std::vector<std::size_t> axes(x.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  const Tensor centred = builder.subtract(x, builder.mean(x, axes));
  return builder.divide(centred,
                        deviation(call, builder.mean(builder.multiply(centred, centred), axes)));
}

Tensors lower_instance_normalization(const Call& call) {
  const Tensor scale = per_channel(call, 1);
  return {
      call.builder.add(call.builder.multiply(standardize(call, 2), scale), per_channel(call, 2))};
}

Tensors lower_layer_normalization(const Call& call) {
  const std::size_t axis = resolve_axis(call.integer("axis", -1), call.input(0).rank());
  Tensor result = call.builder.multiply(standardize(call, axis), call.input(1));
  if (call.has_input(2)) result = call.builder.add(result, call.input(2));
  if (result.shape != call.input(0).shape) fail("its scale or bias does not fit the input's shape");
  return {result};
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", lower_batch_normalization, 5,
       "epsilon is_test momentum spatial training_mode"},
      {"InstanceNormalization", lower_instance_normalization, 3, "epsilon"},
      {"LayerNormalization", lower_layer_normalization, 3, "axis epsilon stash_type"},
  };
}

}  // namespace provenn::onnx
