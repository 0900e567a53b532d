#include <algorithm>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

namespace provenn::onnx {
namespace {

using Axes = std::vector<std::size_t>;

template <Operation operation>
Tensor plain(Builder& builder, const Tensor& x, const Axes& axes) {
  return builder.reduce(operation, x, axes);
}

constexpr auto sum = plain<Operation::add>;

Tensor mean(Builder& builder, const Tensor& x, const Axes& axes) { return builder.mean(x, axes); }

Tensor sum_square(Builder& builder, const Tensor& x, const Axes& axes) {
  return sum(builder, builder.multiply(x, x), axes);
}

Tensor norm_1(Builder& builder, const Tensor& x, const Axes& axes) {
  return sum(builder, builder.absolute(x), axes);
}

Tensor norm_2(Builder& builder, const Tensor& x, const Axes& axes) {
  return builder.apply(functions::sqrt, sum_square(builder, x, axes));
}

Tensor log_sum(Builder& builder, const Tensor& x, const Axes& axes) {
  return builder.apply(functions::log, sum(builder, x, axes));
}

Tensor log_sum_exp(Builder& builder, const Tensor& x, const Axes& axes) {
  return builder.reduce(Operation::log_add, x, axes);
}

template <Tensor (*reduce)(Builder&, const Tensor&, const Axes&)>
Tensors lower_reduction(const Call& call) {
  const Tensor& x = call.input(0);
  Integers given = call.list("axes", 1).value_or(Integers{});
  if (given.empty() && !call.flag("noop_with_empty_axes"))
    given = progression(0, std::ssize(x.shape));
  const Axes axes = resolve_axes(given, x.rank());
  Tensor result = reduce(call.builder, x, axes);
  if (call.flag("keepdims", true)) return {result};
  result.shape.clear();
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) result.shape.push_back(x.shape[axis]);
  }
  return {result};
}

/// Joins each element with all before it along an axis, in as many levels as the axis's length has
/// binary digits (Sklansky, 1960). In each level, the upper half of each block takes in the last of
/// the lower half.
Tensor prefixes(Builder& builder, Operation operation, Tensor x, std::size_t axis) {
  const std::int64_t length = x.shape[axis];
  for (std::int64_t half = 1; half < length; half *= 2) {
    Integers upper;
    Integers lower;
    Integers order = progression(0, length);
    for (std::int64_t i = 0; i < length; ++i) {
      if (i / half % 2 == 0) continue;
      order[i] = length + std::ssize(upper);
      upper.push_back(i);
      lower.push_back(i / half * half - 1);
    }
    const Tensor joined = builder.combine(operation, take(x, axis, lower), take(x, axis, upper));
    x = take(builder.concatenate({x, joined}, axis), axis, order);
  }
  return x;
}

template <Operation operation>
Tensors lower_cumulative(const Call& call) {
  Tensor x = call.input(0);
  const std::size_t axis = resolve_axis(integers_of(reshape(call.input(1), {})).front(), x.rank());
  if (x.size() == 0) return {x};
  const std::int64_t length = x.shape[axis];
  const Integers direction =
      call.flag("reverse") ? progression(length - 1, length, -1) : progression(0, length);
  x = take(x, axis, direction);
  if (call.flag("exclusive")) {
    Shape shape = x.shape;
    shape[axis] = 1;
    const Tensor neutral = broadcast(scalar(operation == Operation::add ? 0 : 1, x.type), shape);
    x = take(call.builder.concatenate({neutral, x}, axis), axis, progression(0, length));
  }
  return {take(prefixes(call.builder, operation, x, axis), axis, direction)};
}

Tensors lower_log_cumulative_sum_exp(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const std::size_t axis = resolve_axis(call.integer("axis", 0), x.rank());
  if (x.size() == 0) return {x};
  return {prefixes(builder, Operation::log_add, x, axis)};
}

}  // namespace

Operators reduction_operators() {
  constexpr std::string_view attributes = "axes keepdims noop_with_empty_axes";
  return {
      {"CumProd", lower_cumulative<Operation::multiply>, 2, "exclusive reverse"},
      {"CumSum", lower_cumulative<Operation::add>, 2, "exclusive reverse"},
      {"LogCumSumExp", lower_log_cumulative_sum_exp, 1, "axis"},
      {"ReduceL1", lower_reduction<norm_1>, 2, attributes},
      {"ReduceL2", lower_reduction<norm_2>, 2, attributes},
      {"ReduceLogSum", lower_reduction<log_sum>, 2, attributes},
      {"ReduceLogSumExp", lower_reduction<log_sum_exp>, 2, attributes},
      {"ReduceMax", lower_reduction<plain<Operation::maximum>>, 2, attributes},
      {"ReduceMean", lower_reduction<mean>, 2, attributes},
      {"ReduceMin", lower_reduction<plain<Operation::minimum>>, 2, attributes},
      {"ReduceProd", lower_reduction<plain<Operation::multiply>>, 2, attributes},
      {"ReduceSum", lower_reduction<sum>, 2, attributes},
      {"ReduceSumSquare", lower_reduction<sum_square>, 2, attributes},
  };
}

}  // namespace provenn::onnx
