#include "formats/onnx/layout.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <span>
#include <utility>

namespace provenn::onnx {
namespace {

/// For each axis of a result, how far into the source each position along it leads. The result's
/// element (i, j, ...) is the source's element number `offsets[0][i] + offsets[1][j] + ...`.
using Offsets = std::vector<Integers>;

/// The last axis is filled in strips, so that a large transposition stays in the cache.
template <typename Read>
auto collect(const Offsets& offsets, std::size_t count, const Read& read) {
  constexpr std::size_t strip = 64;
  const Integers& columns = offsets.back();
  std::vector<decltype(read(0))> elements(count);
  std::vector<std::size_t> position(offsets.size() - 1);  // All zero again after the last row.
  for (std::size_t first = 0; first < columns.size(); first += strip) {
    const std::size_t end = std::min(first + strip, columns.size());
    for (std::size_t row = 0; row < count; row += columns.size()) {
      std::int64_t base = 0;
      for (std::size_t axis = 0; axis < position.size(); ++axis)
        base += offsets[axis][position[axis]];
      for (std::size_t i = first; i < end; ++i) elements[row + i] = read(base + columns[i]);
      for (std::size_t axis = position.size(); axis-- > 0;) {
        if (++position[axis] < offsets[axis].size()) break;
        position[axis] = 0;
      }
    }
  }
  return elements;
}

Tensor rearrange(const Tensor& source, const Offsets& offsets) {
  assert(!offsets.empty());
  Tensor result{.type = source.type, .suspect = source.suspect};
  for (const Integers& axis : offsets) result.shape.push_back(std::ssize(axis));
  const std::size_t count = element_count(result.shape);
  if (!source.is_constant()) {
    result.values = collect(offsets, count, [&](std::int64_t at) { return source.values[at]; });
  } else if (source.numbers->all_doubles()) {
    const auto nearest = source.numbers->nearest();
    result.numbers = std::make_shared<const Coefficients>(
        collect(offsets, count, [&](std::int64_t at) { return nearest[at]; }));
  } else {
    result.numbers = std::make_shared<const Coefficients>(
        collect(offsets, count, [&](std::int64_t at) { return source.numbers->exact(at); }));
  }
  return result;
}

Offsets unchanged(const Shape& shape) {
  Offsets offsets(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    offsets[axis] = progression(0, shape[axis], stride);
    stride *= shape[axis];
  }
  return offsets;
}

}  // namespace

std::size_t resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) fail("a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + count : axis;
}

std::vector<std::size_t> resolve_axes(const Integers& axes, std::size_t rank) {
  check_rank(rank);
  std::vector<std::size_t> resolved;
  for (const std::int64_t axis : axes) {
    resolved.push_back(resolve_axis(axis, rank));
    if (std::ranges::count(resolved, resolved.back()) > 1) fail("axis {} is named twice", axis);
  }
  return resolved;
}

std::int64_t extent_of(const Shape& shape, std::size_t first, std::size_t last) {
  assert(first <= last && last <= shape.size());
  return element_count(std::span(shape).subspan(first, last - first));
}

Integers progression(std::int64_t first, std::int64_t count, std::int64_t step) {
  Integers numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = first + i * step;
  return numbers;
}

Shape common_shape(const Shape& left, const Shape& right) {
  if (left.size() < right.size()) return common_shape(right, left);
  Shape shape = left;
  auto extent = shape.end() - std::ssize(right);
  for (const std::int64_t other : right) {
    if (*extent == 1) *extent = other;
    if (other != *extent++ && other != 1) {
      fail("the shapes {} and {} do not broadcast", describe(left), describe(right));
    }
  }
  return shape;
}

Tensor reshape(Tensor tensor, Shape shape) {
  if (std::cmp_not_equal(element_count(shape), tensor.size())) {
    fail("a tensor of shape {} cannot take the shape {}", describe(tensor.shape), describe(shape));
  }
  tensor.shape = std::move(shape);
  return tensor;
}

Tensor broadcast(const Tensor& tensor, const Shape& shape) {
  if (common_shape(tensor.shape, shape) != shape) {
    fail("the shape {} does not broadcast to {}", describe(tensor.shape), describe(shape));
  }
  if (std::cmp_equal(element_count(shape), tensor.size())) return reshape(tensor, shape);
  Offsets offsets = unchanged(tensor.shape);
  offsets.insert(offsets.begin(), shape.size() - tensor.rank(), Integers{0});
  for (std::size_t axis = 0; axis < shape.size(); ++axis) offsets[axis].resize(shape[axis]);
  return rearrange(tensor, offsets);
}

Tensor transpose(const Tensor& tensor, const std::vector<std::size_t>& order) {
  assert(order.size() == tensor.rank());
  if (std::ranges::is_sorted(order)) return tensor;
  Offsets before = unchanged(tensor.shape);
  Offsets after;
  for (const std::size_t axis : order) after.push_back(std::move(before[axis]));
  return rearrange(tensor, after);
}

Tensor swap_axes(const Tensor& tensor, std::size_t first, std::size_t second) {
  assert(first < tensor.rank() && second < tensor.rank());
  std::vector<std::size_t> order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[first], order[second]);
  return transpose(tensor, order);
}

Tensor take(const Tensor& tensor, std::size_t axis, const Integers& positions) {
  assert(
      std::ranges::all_of(positions, [&](auto at) { return at >= 0 && at < tensor.shape[axis]; }));
  Offsets offsets = unchanged(tensor.shape);
  Integers chosen(positions.size());
  std::ranges::transform(positions, chosen.begin(), [&](auto at) { return offsets[axis][at]; });
  offsets[axis] = std::move(chosen);
  return rearrange(tensor, offsets);
}

Tensor part(const Tensor& tensor, std::int64_t position) {
  return reshape(tensor.shape[0] == 1 ? tensor : take(tensor, 0, {position}),
                 {tensor.shape.begin() + 1, tensor.shape.end()});
}

Tensor pick(const Tensor& tensor, const Integers& positions) {
  return rearrange(tensor, {positions});
}

}  // namespace provenn::onnx
