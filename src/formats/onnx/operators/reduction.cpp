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
  return log_sum(builder, builder.apply(functions::exp, x), axes);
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

}  // namespace

Operators reduction_operators() {
  constexpr std::string_view attributes = "axes keepdims noop_with_empty_axes";
  return {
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
