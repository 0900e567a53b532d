#include <algorithm>
#include <numeric>
#include <vector>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/normalization.hpp"
#include "formats/onnx/operators/pooling.hpp"
#include "formats/onnx/taps.hpp"
#include "model/staircases.hpp"

// Operators that take a norm of some elements, or divide by one.
namespace provenn::onnx {
namespace {

std::vector<std::size_t> axes_from(std::size_t first, const Tensor& x) {
  std::vector<std::size_t> axes(x.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

const Tensor& data_with_channels(const Call& call) {
  const Tensor& x = call.input(0);
  if (x.rank() < 2) fail("it needs a batch and channels, but gets the shape {}", describe(x.shape));
  return x;
}

Tensors lower_group_normalization(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = data_with_channels(call);
  const std::int64_t groups = call.attribute<std::int64_t>("num_groups");
  if (groups < 1 || x.shape[1] % groups != 0) {
    fail("{} channels cannot form {} groups", x.shape[1], groups);
  }
  const std::int64_t members = x.shape[1] / groups;
  const Tensor grouped = reshape(x, {x.shape[0], groups, members, extent_of(x.shape, 2, x.rank())});
  const Tensor standard = standardize(builder, grouped, {2, 3}, call.real("epsilon", 1e-5F));
  // Before opset 21, the channels of a group share their scale and their bias.
  const Shape weights{groups, call.opset < 21 ? 1 : members, 1};
  const Tensor scaled = builder.multiply(standard, reshape(call.input(1), weights));
  return {reshape(builder.add(scaled, reshape(call.input(2), weights)), x.shape)};
}

Tensors lower_rms_normalization(const Call& call) {
  const Tensor& x = call.input(0);
  const auto axes = axes_from(resolve_axis(call.integer("axis", -1), x.rank()), x);
  const Tensor standard =
      standardize(call.builder, x, axes, call.real("epsilon", 1e-5F), Centring::none);
  const Tensor result = call.builder.multiply(standard, call.input(1));
  if (result.shape != x.shape) fail("its scale does not fit the input's shape");
  return {result};
}

/// Unlike the other normalisations, it adds its `epsilon` to the deviation and not to the variance.
Tensors lower_mean_variance_normalization(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  auto axes = resolve_axes(call.integers("axes", {0, 2, 3}), x.rank());
  if (axes.empty()) axes = axes_from(0, x);
  const Tensor centred = builder.subtract(x, builder.mean(x, axes));
  const Tensor deviation =
      builder.apply(functions::sqrt, builder.mean(builder.multiply(centred, centred), axes));
  return {
      builder.divide(centred, builder.add(deviation, scalar(call.real("epsilon", 1e-9F), x.type)))};
}

/// The p-th root of the sums that `add_up` makes of the p-th powers of the magnitudes.
template <typename AddUp>
Tensor p_norm(const Call& call, const AddUp& add_up) {
  Builder& builder = call.builder;
  const std::int64_t p = call.integer("p", 2);
  if (p < 1) fail("its `p` must be positive");
  const Tensor& x = call.input(0);
  const Tensor power = scalar(static_cast<double>(p));
  const Tensor sums = add_up(lower_as(call, "Pow", {p % 2 == 0 ? x : builder.absolute(x), power}));
  return lower_as(call, "Pow", {sums, builder.divide(scalar(1), power)});
}

/// Where the norm is zero, it divides by 1 instead.
Tensors lower_lp_normalization(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const std::size_t axis = resolve_axis(call.integer("axis", -1), x.rank());
  const Tensor norm = p_norm(
      call, [&](const Tensor& powers) { return builder.reduce(Operation::add, powers, {axis}); });
  const Tensor is_zero = builder.subtract(scalar(1, x.type), builder.apply(functions::step, norm));
  return {builder.divide(x, builder.add(norm, is_zero))};
}

Tensors lower_global_lp_pool(const Call& call) {
  return {p_norm(call, [&](const Tensor& powers) {
    return call.builder.reduce(Operation::add, powers, axes_from(2, data_with_channels(call)));
  })};
}

Tensors lower_lp_pool(const Call& call) {
  return {p_norm(call, [&](const Tensor& powers) { return sum_pool(call, powers); })};
}

/// Local response normalisation, over a window of neighbouring channels.
Tensors lower_lrn(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = data_with_channels(call);
  const std::int64_t size = call.attribute<std::int64_t>("size");
  if (size < 1 || size > largest_size) fail("a `size` of {} is out of range", size);
  const std::int64_t channels = x.shape[1];
  builder.make_room({channels, std::min(size, channels)});
  std::vector<Taps> windows(channels);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const std::int64_t first = std::max<std::int64_t>(channel - (size - 1) / 2, 0);
    const std::int64_t last = std::min(channel + size / 2, channels - 1);
    for (std::int64_t other = first; other <= last; ++other) windows[channel].push_back({other});
  }
  const Tensor sums = weighted_sums(builder, builder.multiply(x, x), 1, windows);
  const Tensor factor =
      builder.divide(scalar(call.real("alpha", 1e-4F), x.type), scalar(static_cast<double>(size)));
  const Tensor base = builder.add(builder.multiply(sums, factor), scalar(call.real("bias", 1)));
  return {builder.multiply(x, lower_as(call, "Pow", {base, scalar(-call.real("beta", 0.75F))}))};
}

}  // namespace

Operators norm_operators() {
  return {
      {"GlobalLpPool", lower_global_lp_pool, 1, "p"},
      {"GroupNormalization", lower_group_normalization, 3, "epsilon num_groups stash_type"},
      {"LRN", lower_lrn, 1, "alpha beta bias size"},
      {"LpNormalization", lower_lp_normalization, 1, "axis p"},
      {"LpPool", lower_lp_pool, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
      {"MeanVarianceNormalization", lower_mean_variance_normalization, 1, "axes epsilon"},
      {"RMSNormalization", lower_rms_normalization, 2, "axis epsilon stash_type"},
  };
}

}  // namespace provenn::onnx
