#include <algorithm>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

// Operators that keep every element, and change at most where it stands.
namespace provenn::onnx {
namespace {

Tensors lower_identity(const Call& call) { return {call.input(0)}; }

Tensors lower_dropout(const Call& call) {
  const bool trains =
      call.opset < 7 ? !call.flag("is_test") : call.has_input(2) && !call.input(2).is_all(0);
  if (trains)
    fail<Unsupported>("training mode makes it random; export the model in evaluation mode");
  return {call.input(0)};
}

Tensors lower_reshape(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape wanted = integers_of(call.input(1));
  Shape shape = wanted;
  for (std::size_t axis = 0; axis < std::min(shape.size(), x.rank()); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = x.shape[axis];
  }
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    const std::int64_t others = element_count(shape);
    if (others == 0 || element_count(x.shape) % others != 0) {
      fail("a tensor of shape {} cannot take the shape {}", describe(x.shape), describe(wanted));
    }
    *free = element_count(x.shape) / others;
  }
  return {reshape(x, shape)};
}

Tensors lower_flatten(const Call& call) {
  const Tensor& x = call.input(0);
  const std::int64_t given = call.integer("axis", 1);
  const std::size_t axis =
      std::cmp_equal(given, x.rank()) ? x.rank() : resolve_axis(given, x.rank());
  return {reshape(x, {extent_of(x.shape, 0, axis), extent_of(x.shape, axis, x.rank())})};
}

Tensors lower_squeeze(const Call& call) {
  Tensor x = call.input(0);
  const auto axes = resolve_axes(call.list("axes", 1).value_or(Integers{}), x.rank());
  if (axes.empty()) std::erase(x.shape, 1);
  constexpr std::int64_t removed = -1;
  for (const std::size_t axis : axes) {
    if (std::exchange(x.shape[axis], removed) != 1) {
      fail("axis {} of the shape {} is not 1", axis, describe(call.input(0).shape));
    }
  }
  std::erase(x.shape, removed);
  return {x};
}

Tensors lower_unsqueeze(const Call& call) {
  Tensor x = call.input(0);
  const auto given = call.list("axes", 1);
  if (!given) fail("`axes` is missing");
  auto axes = resolve_axes(*given, x.rank() + given->size());
  std::ranges::sort(axes);
  for (const std::size_t axis : axes) {
    x.shape.insert(x.shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  }
  return {x};
}

Tensors lower_transpose(const Call& call) {
  const Tensor& x = call.input(0);
  const std::int64_t rank = std::ssize(x.shape);
  const Integers order = call.integers("perm", progression(rank - 1, rank, -1));
  if (order.size() != x.rank())
    fail("`perm` has {} axes, but the tensor has {}", order.size(), rank);
  return {transpose(x, resolve_axes(order, x.rank()))};
}

Tensors lower_expand(const Call& call) {
  const Shape shape = common_shape(call.input(0).shape, integers_of(call.input(1)));
  call.builder.make_room(shape);
  return {broadcast(call.input(0), shape)};
}

Tensors lower_tile(const Call& call) {
  const Tensor& x = call.input(0);
  const Integers repeats = integers_of(call.input(1));
  if (repeats.size() != x.rank()) fail("it has {} repeats for {} axes", repeats.size(), x.rank());
  // Each axis gets a new one before it, which is broadcast and then merged with it.
  Shape single;
  Shape repeated;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    single.insert(single.end(), {1, x.shape[axis]});
    repeated.insert(repeated.end(), {repeats[axis], x.shape[axis]});
  }
  call.builder.make_room(repeated);
  Shape merged = x.shape;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) merged[axis] *= repeats[axis];
  return {reshape(broadcast(reshape(x, single), repeated), merged)};
}

Tensors lower_concat(const Call& call) {
  const std::size_t axis = resolve_axis(call.attribute<std::int64_t>("axis"), call.input(0).rank());
  Tensors parts;
  parts.reserve(call.inputs.size());
  for (std::size_t i = 0; i < call.inputs.size(); ++i) parts.push_back(call.input(i));
  return {call.builder.concatenate(parts, axis)};
}

}  // namespace

Operators shape_operators() {
  return {
      {"Concat", lower_concat, any_number, "axis"},
      {"Dropout", lower_dropout, 3, "is_test ratio seed"},
      {"Expand", lower_expand, 2},
      {"Flatten", lower_flatten, 1, "axis"},
      {"Identity", lower_identity},
      {"Reshape", lower_reshape, 2, "allowzero"},
      {"Squeeze", lower_squeeze, 2, "axes"},
      {"Tile", lower_tile, 2},
      {"Transpose", lower_transpose, 1, "perm"},
      {"Unsqueeze", lower_unsqueeze, 2, "axes"},
      // It only attaches a class's name to each probability.
      {"ai.onnx.ml.ZipMap", lower_identity, 1, "classlabels_int64s classlabels_strings"},
  };
}

}  // namespace provenn::onnx
