#include "formats/onnx/operators/pooling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/onnx/choice.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/window.hpp"
#include "formats/onnx/steps.hpp"

namespace provenn::onnx {
namespace {

Windows pool_windows(const Call& call) {
  return sliding_windows(call, spatial_shape(call.input(0)),
                         call.attribute<Integers>("kernel_shape"));
}

/// Counts each window's pixels if `least` is 0, and its padding too if that is `Windows::padding`.
Integers count_places(const Windows& windows, std::int64_t least) {
  Integers counts(element_count(windows.positions));
  for (std::size_t i = 0; i < windows.pixels.size(); ++i) {
    if (windows.pixels[i] >= least) ++counts[i / windows.kernel_size];
  }
  return counts;
}

/// Joins the pixels of each window. Padding takes no part: it is not a zero.
Tensor pool(const Call& call, const Tensor& x, Operation operation, const Windows& windows) {
  const Integers counts = count_places(windows, 0);
  if (std::ranges::min(counts) == 0) fail("its pads are so wide that a window holds no pixel");
  const std::int64_t planes = x.shape[0] * x.shape[1];
  const std::int64_t area = extent_of(x.shape, 2, x.rank());
  Integers pixels = windows.pixels;
  std::erase_if(pixels, [](std::int64_t pixel) { return pixel < 0; });
  call.builder.make_room({planes, std::ssize(pixels)});
  const Tensor flat = reshape(x, {planes, area});
  Shape shape{x.shape[0], x.shape[1]};
  shape.insert(shape.end(), windows.positions.begin(), windows.positions.end());

  if (operation == Operation::add && !x.is_constant()) {
    const Tensor sums = call.builder.add_layer(tensor::sum_pool(planes, windows.over(1, area)),
                                               swap_axes(flat, 0, 1));
    return reshape(swap_axes(sums, 0, 1), shape);
  }
  Integers lengths;
  for (std::int64_t i = 0; i < planes; ++i)
    lengths.insert(lengths.end(), counts.begin(), counts.end());
  return reshape(call.builder.reduce_runs(operation, take(flat, 1, pixels), std::move(lengths)),
                 shape);
}

/// Where each window has its first greatest pixel, as a place in the flattened input.
Tensor places_of_maxima(const Call& call, const Windows& windows) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const std::int64_t planes = x.shape[0] * x.shape[1];
  const std::int64_t area = extent_of(x.shape, 2, x.rank());
  // A window's first pixel stands in for its padding. At the window's end it loses every tie.
  Integers pixels = windows.pixels;
  const auto is_pixel = [](std::int64_t pixel) { return pixel >= 0; };
  for (auto window = pixels.begin(); window != pixels.end(); window += windows.kernel_size) {
    const auto end = window + windows.kernel_size;
    const auto padding = std::stable_partition(window, end, is_pixel);
    std::fill(padding, end, *window);
  }
  const Shape shape{planes, element_count(windows.positions), windows.kernel_size};
  builder.make_room(shape);
  const auto under_windows = [&](const Tensor& image) {
    return reshape(take(reshape(as_real(image), {planes, area}), 1, pixels), shape);
  };
  Tensor places = reshape(counting(0, planes * area), x.shape);
  if (call.flag("storage_order")) {
    std::vector<std::size_t> order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    std::reverse(order.begin() + 2, order.end());
    std::reverse(places.shape.begin() + 2, places.shape.end());
    places = transpose(places, order);
  }
  const Tensor best = winners(builder, under_windows(x), Ties::to_first);
  return with_type(look_up_each(builder, best, under_windows(places)), Type::int64);
}

Tensors lower_max_pool(const Call& call) {
  const Windows windows = pool_windows(call);
  const Tensor maxima = pool(call, call.input(0), Operation::maximum, windows);
  if (!call.has_output(1)) return {maxima};
  return {maxima, reshape(places_of_maxima(call, windows), maxima.shape)};
}

Tensors lower_average_pool(const Call& call) {
  const Windows windows = pool_windows(call);
  const bool counts_padding = call.flag("count_include_pad");
  const Integers dilations = call.integers("dilations", {});
  if (counts_padding && std::ranges::count(windows.pixels, Windows::overhang) > 0 &&
      std::ranges::count(dilations, 1) < std::ssize(dilations)) {
    fail<Unsupported>(
        "runtimes disagree on what a dilated window counts where `ceil_mode` lets it overhang");
  }
  const Integers counts = count_places(windows, counts_padding ? Windows::padding : 0);
  const Tensor divisors =
      constant(windows.positions, std::vector<double>(counts.begin(), counts.end()), Type::float32);
  return {call.builder.divide(pool(call, call.input(0), Operation::add, windows), divisors)};
}

std::vector<std::size_t> spatial_axes(const Tensor& x) {
  std::vector<std::size_t> axes(spatial_shape(x).size());
  std::iota(axes.begin(), axes.end(), 2);
  return axes;
}

Tensors lower_global_max_pool(const Call& call) {
  return {call.builder.reduce(Operation::maximum, call.input(0), spatial_axes(call.input(0)))};
}

Tensors lower_global_average_pool(const Call& call) {
  return {call.builder.mean(call.input(0), spatial_axes(call.input(0)))};
}

/// Puts each element where its index says, in an image of zeros.
Tensors lower_max_unpool(const Call& call) {
  const Tensor& x = call.input(0);
  const Windows windows =
      transposed_windows(call, spatial_shape(x), call.attribute<Integers>("kernel_shape"));
  Shape shape{x.shape[0], x.shape[1]};
  shape.insert(shape.end(), windows.positions.begin(), windows.positions.end());
  if (call.has_input(2)) shape = integers_of(call.input(2));
  call.builder.make_room(shape);
  if (call.input(1).shape != x.shape) fail("its indices and its data differ in shape");
  const Shape flat{element_count(x.shape)};
  const Tensor zeros = broadcast(scalar(0, x.type), {element_count(shape)});
  return {reshape(
      lower_as(call, "ScatterElements", {zeros, reshape(call.input(1), flat), reshape(x, flat)}),
      shape)};
}

}  // namespace

Tensor sum_pool(const Call& call, const Tensor& x) {
  return pool(call, x, Operation::add, pool_windows(call));
}

Operators pooling_operators() {
  return {
      {"AveragePool", lower_average_pool, 1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"GlobalAveragePool", lower_global_average_pool},
      {"GlobalMaxPool", lower_global_max_pool},
      {"MaxPool", lower_max_pool, 1,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
      {"MaxUnpool", lower_max_unpool, 3, "kernel_shape pads strides"},
  };
}

}  // namespace provenn::onnx
