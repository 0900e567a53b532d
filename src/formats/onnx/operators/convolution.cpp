#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/window.hpp"
#include "formats/onnx/taps.hpp"

namespace provenn::onnx {
namespace {

/// Weights that depend on the input make a product of variables for each weight and window.
Tensor convolve_variables(Builder& builder, const Tensor& pixels, const Tensors& matrices,
                          std::int64_t channels, const tensor::Windows& windows) {
  Tensors results;
  for (const Tensor& matrix : matrices) {
    Tensor rows{.shape = {static_cast<std::int64_t>(windows.count()), matrix.shape[1]},
                .type = pixels.type};
    for (std::size_t window = 0; window < windows.count(); ++window) {
      const Values patch = windows.patch(builder.graph(), pixels.values, window,
                                         results.size() * channels, channels);
      rows.values.insert(rows.values.end(), patch.begin(), patch.end());
    }
    results.push_back(builder.project(rows, matrix));
  }
  return builder.concatenate(results, 1);
}

/// `filters` has the shape [groups, outputs of a group, channels of a group, kernel places].
Tensor convolve(const Call& call, const Tensor& filters, const Windows& windows) {
  Builder& builder = call.builder;
  const Tensor x = builder.as_variable(call.input(0));
  const std::int64_t groups = filters.shape[0];
  const std::int64_t channels = filters.shape[2];
  if (x.shape[1] != groups * channels) {
    fail("the weights expect {} channels, but the input has the shape {}", groups * channels,
         describe(x.shape));
  }
  const std::int64_t area = extent_of(x.shape, 2, x.rank());
  const std::int64_t positions = element_count(windows.positions);
  builder.make_room({x.shape[0], positions, channels * windows.kernel_size});
  builder.context().check_room(x.shape[0] * positions * groups *
                               (sizeof(Node) + channels * windows.kernel_size * sizeof(Value)));
  const Tensor pixels = swap_axes(reshape(x, {x.shape[0], x.shape[1], area}), 1, 2);
  Tensors matrices;
  std::vector<std::shared_ptr<const Coefficients>> weights;
  for (std::int64_t group = 0; group < groups; ++group) {
    matrices.push_back(
        reshape(part(filters, group), {filters.shape[1], channels * windows.kernel_size}));
    weights.push_back(matrices.back().numbers);
    if (filters.is_constant()) require_finite(matrices.back());
  }
  tensor::Windows all = windows.over(x.shape[0], area);
  Tensor result =
      reshape(filters.is_constant()
                  ? builder.add_layer(
                        tensor::convolution(std::move(weights), channels, std::move(all)), pixels)
                  : convolve_variables(builder, pixels, matrices, channels, all),
              {x.shape[0], positions, groups * filters.shape[1]});
  if (call.has_input(2)) result = builder.add(result, reshape(call.input(2), {result.shape[2]}));

  Shape shape{x.shape[0], result.shape[2]};
  shape.insert(shape.end(), windows.positions.begin(), windows.positions.end());
  return reshape(swap_axes(result, 1, 2), shape);
}

/// The weights with their first axis divided into groups, and their kernel flattened.
Tensor grouped_weights(const Call& call) {
  const Tensor& weights = call.input(1);
  const std::int64_t groups = call.integer("group", 1);
  if (groups < 1 || weights.shape[0] % groups != 0) {
    fail("weights of shape {} cannot form {} groups", describe(weights.shape), groups);
  }
  return reshape(weights, {groups, weights.shape[0] / groups, weights.shape[1],
                           extent_of(weights.shape, 2, weights.rank())});
}

Tensors lower_conv(const Call& call) {
  const Windows windows =
      sliding_windows(call, spatial_shape(call.input(0)), spatial_shape(call.input(1)));
  return {convolve(call, grouped_weights(call), windows)};
}

Tensors lower_conv_transpose(const Call& call) {
  const Windows windows =
      transposed_windows(call, spatial_shape(call.input(0)), spatial_shape(call.input(1)));
  return {convolve(call, swap_axes(grouped_weights(call), 1, 2), windows)};
}

/// Adds up blocks that overlap on an image. Its input has a column for each block.
Tensors lower_col2im(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape image = integers_of(call.input(1));
  call.builder.make_room(image);
  const Windows windows = sliding_windows(call, image, integers_of(call.input(2)));
  const std::int64_t blocks = element_count(windows.positions);
  if (x.rank() != 3 || x.shape[1] % windows.kernel_size != 0 || x.shape[2] != blocks) {
    fail("the shape {} does not hold {} blocks of {}", describe(x.shape), blocks,
         describe(windows.kernel));
  }
  std::vector<Taps> sums(element_count(image));
  for (std::int64_t i = 0; i < std::ssize(windows.pixels); ++i) {
    const std::int64_t source = i % windows.kernel_size * blocks + i / windows.kernel_size;
    if (windows.pixels[i] >= 0) sums[windows.pixels[i]].push_back({source});
  }
  Shape shape{x.shape[0], x.shape[1] / windows.kernel_size};
  const Tensor planes = reshape(x, {shape[0], shape[1], windows.kernel_size * blocks});
  shape.insert(shape.end(), image.begin(), image.end());
  return {reshape(weighted_sums(call.builder, planes, 2, sums), shape)};
}

}  // namespace

Operators convolution_operators() {
  return {
      {"Col2Im", lower_col2im, 3, "dilations pads strides"},
      {"Conv", lower_conv, 3, "auto_pad dilations group kernel_shape pads strides"},
      {"ConvTranspose", lower_conv_transpose, 3,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
  };
}

}  // namespace provenn::onnx
