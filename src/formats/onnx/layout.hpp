#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/onnx/tensor.hpp"

// Ways to rearrange a tensor's elements. None adds to the graph, and a constant stays a constant.
namespace provenn::onnx {

/// The axis that ONNX means, where negative numbers count from the end.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);
/// The same for a list, which must name no axis twice.
std::vector<std::size_t> resolve_axes(const Integers& axes, std::size_t rank);

/// The number of elements that the axes from `first` to `last - 1` span.
std::int64_t extent_of(const Shape& shape, std::size_t first, std::size_t last);

/// `count` numbers from `first` on, `step` apart.
Integers progression(std::int64_t first, std::int64_t count, std::int64_t step = 1);

/// The shape that NumPy's broadcasting gives to two others.
Shape common_shape(const Shape& left, const Shape& right);

Tensor reshape(Tensor tensor, Shape shape);
Tensor broadcast(const Tensor& tensor, const Shape& shape);

/// Axis i of the result is axis `order[i]` of the tensor.
Tensor transpose(const Tensor& tensor, const std::vector<std::size_t>& order);
Tensor swap_axes(const Tensor& tensor, std::size_t first, std::size_t second);

/// The given positions along one axis, which must exist, and everything along the others.
Tensor take(const Tensor& tensor, std::size_t axis, const Integers& positions);
/// The part at one position of the first axis, without that axis.
Tensor part(const Tensor& tensor, std::int64_t position);
/// The elements at the given row-major positions, as a vector.
Tensor pick(const Tensor& tensor, const Integers& positions);

}  // namespace provenn::onnx
