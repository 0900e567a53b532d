#include <algorithm>
#include <span>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/window.hpp"

namespace provenn::onnx {
namespace {

/// A row for each image and each window: what lies under it in one group of channels.
Tensor patches(Builder& builder, const Tensor& x, const Windows& windows,
               std::int64_t first_channel, std::int64_t channels) {
  const std::int64_t area = extent_of(x.shape, 2, x.rank());
  Tensor rows{
      .shape = {x.shape[0], element_count(windows.positions), channels * windows.kernel_size},
      .type = x.type};
  builder.make_room(rows.shape);
  rows.values.reserve(element_count(rows.shape));
  const bool is_padded = std::ranges::min(windows.pixels) < 0;
  const Value zero = is_padded ? builder.values_of(scalar(0)).front() : 0;
  for (std::int64_t image = 0; image < x.shape[0]; ++image) {
    for (auto window = windows.pixels.begin(); window != windows.pixels.end();
         window += windows.kernel_size) {
      builder.context().check();
      for (std::int64_t channel = first_channel; channel < first_channel + channels; ++channel) {
        const std::int64_t plane = (image * x.shape[1] + channel) * area;
        for (const std::int64_t pixel : std::span(window, windows.kernel_size)) {
          rows.values.push_back(pixel < 0 ? zero : x.values[plane + pixel]);
        }
      }
    }
  }
  return rows;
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
  Tensors results;
  for (std::int64_t group = 0; group < groups; ++group) {
    const Tensor matrix =
        reshape(part(filters, group), {filters.shape[1], channels * windows.kernel_size});
    results.push_back(
        builder.project(patches(builder, x, windows, group * channels, channels), matrix));
  }
  Tensor result = builder.concatenate(results, 2);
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

}  // namespace

Operators convolution_operators() {
  return {
      {"Conv", lower_conv, 3, "auto_pad dilations group kernel_shape pads strides"},
      {"ConvTranspose", lower_conv_transpose, 3,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
  };
}

}  // namespace provenn::onnx
