#include <algorithm>
#include <numeric>

#include "formats/onnx/choice.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/masks.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/steps.hpp"

// Operators that choose elements by position.
namespace provenn::onnx {
namespace {

Integers slice_positions(std::int64_t start, std::int64_t end, std::int64_t step,
                         std::int64_t extent) {
  if (step == 0) fail("a step is zero");
  if (extent == 0) return {};
  if (start < 0) start += extent;
  if (end < 0) end += extent;
  const std::int64_t last = step > 0 ? extent : extent - 1;
  start = std::clamp<std::int64_t>(start, 0, last);
  end = std::clamp<std::int64_t>(end, step > 0 ? 0 : -1, last);
  Integers positions;
  for (std::int64_t at = start; step > 0 ? at < end : at > end; at += step) positions.push_back(at);
  return positions;
}

Tensors lower_slice(const Call& call) {
  Tensor x = call.input(0);
  const auto starts = call.list("starts", 1);
  const auto ends = call.list("ends", 2);
  if (!starts || !ends) fail("`starts` or `ends` is missing");
  const auto axes =
      resolve_axes(call.list("axes", 3).value_or(progression(0, std::ssize(*starts))), x.rank());
  const Integers steps = call.list("steps", 4).value_or(Integers(axes.size(), 1));
  if (starts->size() != axes.size() || ends->size() != axes.size() || steps.size() != axes.size()) {
    fail("its starts, ends, axes and steps differ in number");
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    x = take(x, axes[i], slice_positions((*starts)[i], (*ends)[i], steps[i], x.shape[axes[i]]));
  }
  return {x};
}

Tensors lower_split(const Call& call) {
  const Tensor& x = call.input(0);
  const std::size_t axis = resolve_axis(call.integer("axis", 0), x.rank());
  const std::int64_t extent = x.shape[axis];
  const std::int64_t parts = std::ssize(call.node.outputs);
  if (call.integer("num_outputs", parts) != parts)
    fail("`num_outputs` is not its number of outputs");

  // From opset 18 on, the last of the equal parts may fall short.
  Integers equal(parts, (extent + parts - 1) / parts);
  if (call.opset >= 18) equal.back() = extent - (parts - 1) * equal.front();
  const Integers sizes = call.list("split", 1).value_or(equal);
  const auto fits = [&](std::int64_t size) { return size >= 0 && size <= extent; };
  if (std::ssize(sizes) != parts || !std::ranges::all_of(sizes, fits) ||
      std::reduce(sizes.begin(), sizes.end()) != extent) {
    fail("an axis of {} cannot be split into {} outputs as {}", extent, parts, describe(sizes));
  }
  Tensors results;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    call.builder.context().check();
    results.push_back(take(x, axis, progression(start, size)));
    start += size;
  }
  return results;
}

Integers positions_in(const Tensor& indices, std::int64_t extent) {
  Integers positions = integers_of(indices);
  for (std::int64_t& at : positions) {
    if (at < -extent || at >= extent) fail("the index {} is outside an axis of {}", at, extent);
    if (at < 0) at += extent;
  }
  return positions;
}

Tensor gather(Builder& builder, const Tensor& x, std::size_t axis, const Tensor& indices) {
  Shape shape = x.shape;
  const auto place = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  shape.insert(place, indices.shape.begin(), indices.shape.end());
  builder.make_room(shape);
  const std::int64_t extent = x.shape[axis];
  if (indices.is_constant()) return reshape(take(x, axis, positions_in(indices, extent)), shape);

  const Shape parts{extent_of(x.shape, 0, axis), extent, extent_of(x.shape, axis + 1, x.rank())};
  const Tensor hot =
      indicators_in_axis(builder, reshape(indices, {element_count(indices.shape)}), extent);
  const Tensor table =
      axis == 0 ? reshape(x, {extent, 1, parts[2]}) : swap_axes(reshape(x, parts), 0, 1);
  return reshape(swap_axes(look_up(builder, hot, table), 0, 1), shape);
}

Tensors lower_gather(const Call& call) {
  const Tensor& x = call.input(0);
  return {gather(call.builder, x, resolve_axis(call.integer("axis", 0), x.rank()), call.input(1))};
}

Tensors lower_feature_extractor(const Call& call) {
  Tensor x = call.input(0);
  if (x.rank() == 1) x.shape.insert(x.shape.begin(), 1);
  const Tensor& indices = call.input(1);
  return {gather(call.builder, x, resolve_axis(-1, x.rank()),
                 reshape(indices, {element_count(indices.shape)}))};
}

/// The position whose element stands at `at`, which may lie outside the axis.
std::int64_t padded_position(const std::string& mode, std::int64_t at, std::int64_t extent) {
  const auto wrap = [&](std::int64_t period) { return (at % period + period) % period; };
  if (mode == "edge" || extent == 1) return std::clamp<std::int64_t>(at, 0, extent - 1);
  if (mode == "wrap") return wrap(extent);
  const std::int64_t period = 2 * (extent - 1);
  return std::min(wrap(period), period - wrap(period));
}

Tensor pad_axis(const Call& call, const Tensor& x, std::size_t axis, std::int64_t before,
                std::int64_t after, const Tensor& filler) {
  for (const std::int64_t amount : {before, after}) {
    if (amount < -x.shape[axis] || amount > largest_size)
      fail("a pad of {} is out of range", amount);
  }
  // Negative pads cut first, and what is left is padded.
  const std::int64_t cut = std::max<std::int64_t>(-before, 0);
  const std::int64_t extent = x.shape[axis] - cut + std::min<std::int64_t>(after, 0);
  if (extent < 0) fail("its negative pads remove more than all of axis {}", axis);
  Shape shape = x.shape;
  shape[axis] += before + after;
  call.builder.make_room(shape);
  Integers positions = progression(-before - cut, shape[axis]);

  const std::string mode = call.text("mode", "constant");
  if (mode == "constant") {
    // The filler is put behind the axis's last position.
    shape[axis] = 1;
    for (std::int64_t& at : positions) at = at >= 0 && at < extent ? at + cut : x.shape[axis];
    const Tensor once =
        x.is_constant() || is_masked(filler) ? filler : call.builder.as_variable(filler);
    return take(call.builder.concatenate({x, broadcast(once, shape)}, axis), axis, positions);
  }
  if (mode != "edge" && mode != "reflect" && mode != "wrap") {
    fail<Unsupported>("the `mode` {} is not supported", mode);
  }
  if (extent == 0) fail("an empty axis has nothing to pad with");
  for (std::int64_t& at : positions) at = cut + padded_position(mode, at, extent);
  return take(x, axis, positions);
}

Tensor pad_filler(const Call& call) {
  if (call.has_input(2)) return reshape(call.input(2), {});
  const Type type = call.input(0).type;
  const bool masks = call.has("value") && call.attribute<double>("value") == -infinity;
  return masks ? minus_infinity(type, call.node.name) : scalar(call.real("value", 0), type);
}

Tensors lower_pad(const Call& call) {
  Tensor x = call.input(0);
  const auto pads = call.list("pads", 1);
  const auto axes =
      resolve_axes(call.list("axes", 3).value_or(progression(0, std::ssize(x.shape))), x.rank());
  if (!pads || pads->size() != 2 * axes.size())
    fail("it needs two pads for each of {} axes", axes.size());
  const Tensor filler = pad_filler(call);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t before = (*pads)[i];
    const std::int64_t after = (*pads)[axes.size() + i];
    if (before != 0 || after != 0) x = pad_axis(call, x, axes[i], before, after, filler);
  }
  return {x};
}

Tensors lower_where(const Call& call) {
  return {select(call.builder, call.input(0), call.input(1), call.input(2))};
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Gather", lower_gather, 2, "axis"},
      {"Pad", lower_pad, 4, "mode pads value"},
      {"Slice", lower_slice, 5, "axes ends starts"},
      {"Split", lower_split, 2, "axis num_outputs split"},
      {"Where", lower_where, 3},
      {"ai.onnx.ml.ArrayFeatureExtractor", lower_feature_extractor, 2},
  };
}

}  // namespace provenn::onnx
