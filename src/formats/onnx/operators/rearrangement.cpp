#include <algorithm>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

// Operators that move elements in a fixed pattern, or put zeros in their place.
namespace provenn::onnx {
namespace {

std::int64_t block_size(const Call& call) {
  const Tensor& x = call.input(0);
  if (x.rank() != 4) fail("it needs four axes, but gets the shape {}", describe(x.shape));
  const std::int64_t size = call.attribute<std::int64_t>("blocksize");
  if (size < 1 || size > largest_size) fail("a `blocksize` of {} is out of range", size);
  return size;
}

/// Whether the places of a block count before the channels, and not after them.
bool blocks_come_first(const Call& call) {
  const std::string mode = call.text("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") fail<Unsupported>("the `mode` {} is not supported", mode);
  return mode == "DCR";
}

Tensors lower_depth_to_space(const Call& call) {
  const Tensor& x = call.input(0);
  const std::int64_t block = block_size(call);
  const std::int64_t batch = x.shape[0];
  const std::int64_t channels = x.shape[1] / (block * block);
  const std::int64_t height = x.shape[2];
  const std::int64_t width = x.shape[3];
  const Tensor moved = blocks_come_first(call)
                           ? transpose(reshape(x, {batch, block, block, channels, height, width}),
                                       {0, 3, 4, 1, 5, 2})
                           : transpose(reshape(x, {batch, channels, block, block, height, width}),
                                       {0, 1, 4, 2, 5, 3});
  return {reshape(moved, {batch, channels, height * block, width * block})};
}

Tensors lower_space_to_depth(const Call& call) {
  const Tensor& x = call.input(0);
  const std::int64_t block = block_size(call);
  const std::int64_t height = x.shape[2] / block;
  const std::int64_t width = x.shape[3] / block;
  const Tensor blocks = reshape(x, {x.shape[0], x.shape[1], height, block, width, block});
  const Tensor moved = blocks_come_first(call) ? transpose(blocks, {0, 3, 5, 1, 2, 4})
                                               : transpose(blocks, {0, 1, 3, 5, 2, 4});
  return {reshape(moved, {x.shape[0], x.shape[1] * block * block, height, width})};
}

/// Keeps the elements of each matrix whose column less their row passes a test, and zeroes the
/// rest.
template <typename Test>
Tensor keep_diagonals(Builder& builder, const Tensor& x, const Test& keeps) {
  if (x.rank() < 2) fail("it needs matrices, but gets the shape {}", describe(x.shape));
  const std::int64_t count = element_count(x.shape);
  const std::int64_t columns = x.shape.back();
  const std::int64_t rows = x.shape[x.rank() - 2];
  Integers positions = progression(0, count);
  for (std::int64_t& at : positions) {
    if (!keeps(at % columns - at / columns % rows)) at = count;
  }
  return reshape(pick(builder.join({x, scalar(0, x.type)}), positions), x.shape);
}

Tensors lower_trilu(const Call& call) {
  const std::int64_t edge = call.has_input(1) ? integers_of(reshape(call.input(1), {})).front() : 0;
  const bool is_upper = call.flag("upper", true);
  return {keep_diagonals(call.builder, call.input(0), [&](std::int64_t diagonal) {
    return is_upper ? diagonal >= edge : diagonal <= edge;
  })};
}

Tensors lower_eye_like(const Call& call) {
  const Tensor& x = call.input(0);
  const Type type = call.has("dtype") ? type_of(call.integer("dtype", 0)) : x.type;
  if (type == Type::other) fail<Unsupported>("its `dtype` is not supported");
  const std::int64_t ones = call.integer("k", 0);
  return {keep_diagonals(call.builder, broadcast(scalar(1, type), x.shape),
                         [&](std::int64_t diagonal) { return diagonal == ones; })};
}

Tensors lower_center_crop_pad(const Call& call) {
  Tensor x = call.input(0);
  const auto axes =
      resolve_axes(call.integers("axes", progression(0, std::ssize(x.shape))), x.rank());
  const Integers sizes = integers_of(call.input(1));
  if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t extent = x.shape[axes[i]];
    Shape shape = x.shape;
    shape[axes[i]] = sizes[i];
    call.builder.make_room(shape);
    // The zero is put behind the axis's last position.
    Integers positions = progression((extent - sizes[i]) / 2, sizes[i]);
    for (std::int64_t& at : positions) at = at >= 0 && at < extent ? at : extent;
    shape[axes[i]] = 1;
    x = take(call.builder.concatenate({x, broadcast(scalar(0, x.type), shape)}, axes[i]), axes[i],
             positions);
  }
  return {x};
}

Tensors lower_reverse_sequence(const Call& call) {
  const std::int64_t batch_axis = call.integer("batch_axis", 1);
  if (call.input(0).rank() < 2 || (batch_axis != 0 && batch_axis != 1) ||
      call.integer("time_axis", 0) != 1 - batch_axis) {
    fail("its first two axes must be the batch and time");
  }
  const Tensor x = swap_axes(call.input(0), 0, batch_axis);
  const Integers lengths = integers_of(call.input(1));
  const std::int64_t steps = x.shape[1];
  if (std::ssize(lengths) != x.shape[0]) fail("it needs a length for each member of the batch");
  Integers positions;
  for (const std::int64_t length : lengths) {
    if (length < 0 || length > steps) fail("a length of {} is out of range", length);
    const std::int64_t first = std::ssize(positions);
    for (std::int64_t step = 0; step < steps; ++step) {
      positions.push_back(first + (step < length ? length - 1 - step : step));
    }
  }
  const Tensor rows = reshape(x, {std::ssize(positions), extent_of(x.shape, 2, x.rank())});
  return {swap_axes(reshape(take(rows, 0, positions), x.shape), 0, batch_axis)};
}

}  // namespace

Operators rearrangement_operators() {
  return {
      {"CenterCropPad", lower_center_crop_pad, 2, "axes"},
      {"DepthToSpace", lower_depth_to_space, 1, "blocksize mode"},
      {"EyeLike", lower_eye_like, 1, "dtype k"},
      {"ReverseSequence", lower_reverse_sequence, 2, "batch_axis time_axis"},
      {"SpaceToDepth", lower_space_to_depth, 1, "blocksize mode"},
      {"Trilu", lower_trilu, 2, "upper"},
  };
}

}  // namespace provenn::onnx
