#include "formats/onnx/operators/constant.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

// Operators that make constants. Exporters use them to compute shapes.
namespace provenn::onnx {
namespace {

Tensor integer_vector(const Integers& numbers) {
  return constant({std::ssize(numbers)}, std::vector<double>(numbers.begin(), numbers.end()),
                  Type::int64);
}

Tensors lower_constant(const Call& call) {
  if (call.node.attributes.size() != 1) fail("it needs exactly one value");
  if (call.has("value")) return {call.attribute<Tensor>("value")};
  if (call.has("value_floats")) return {call.reals("value_floats")};
  if (call.has("value_ints")) return {integer_vector(call.attribute<Integers>("value_ints"))};
  if (call.has("value_int")) return {reshape(integer_vector({call.integer("value_int", 0)}), {})};
  Tensor number = scalar(call.attribute<double>("value_float"));
  number.suspect = call.node.name;
  return {number};
}

Tensors lower_constant_of_shape(const Call& call) {
  const Shape shape = integers_of(call.input(0));
  call.builder.make_room(shape);
  const Tensor filler = call.has("value") ? call.attribute<Tensor>("value") : scalar(0);
  if (filler.size() != 1) fail("its `value` must be one number");
  return {broadcast(reshape(filler, {}), shape)};
}

Tensors lower_shape(const Call& call) {
  const Shape& shape = call.input(0).shape;
  const std::int64_t rank = std::ssize(shape);
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = bound(call.integer("start", 0));
  const std::int64_t end = std::max(start, bound(call.integer("end", rank)));
  return {integer_vector({shape.begin() + start, shape.begin() + end})};
}

Tensors lower_size(const Call& call) {
  return {scalar(static_cast<double>(call.input(0).size()), Type::int64)};
}

Tensors lower_range(const Call& call) {
  Builder& builder = call.builder;
  const Tensor start = reshape(call.input(0), {});
  const Tensor delta = reshape(call.input(2), {});
  const Tensor span = builder.subtract(reshape(call.input(1), {}), start);
  const Tensor steps = fold_step(builder, span, delta, Type::int64, [](double a, double b) {
    if (b == 0) fail("its step is zero");
    return std::max(std::ceil(a / b), 0.0);
  });
  const Shape shape = integers_of(steps);
  builder.make_room(shape);
  Tensor counts = integer_vector(progression(0, shape[0]));
  counts.type = start.type;
  return {builder.add(builder.multiply(counts, delta), start)};
}

}  // namespace

Tensor fold_step(const Builder& builder, const Tensor& left, const Tensor& right, Type type,
                 const std::function<double(double, double)>& step) {
  if (!left.is_constant() || !right.is_constant()) {
    fail<Unsupported>("it is supported only on constants, not on values that depend on the input");
  }
  const Shape shape = common_shape(left.shape, right.shape);
  builder.make_room(shape);
  const Tensor first = broadcast(left, shape);
  const Tensor second = broadcast(right, shape);
  const auto as_run = [](const Tensor& tensor, std::size_t i) -> double {
    const double nearest = tensor.numbers->nearest()[i];
    return tensor.type == Type::float32 ? static_cast<float>(nearest) : nearest;
  };
  const auto as_read = [](const Tensor& tensor, std::size_t i) {
    return tensor.numbers->all_doubles() ? Interval::point(tensor.numbers->nearest()[i])
                                         : Interval::around(tensor.numbers->exact(i));
  };
  std::vector<double> results;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double size = std::min(std::abs(as_run(first, i)), std::abs(as_run(second, i)));
    // A huge integer is known well enough to be cast, or compared with a small one.
    if (is_integer(left.type) && &left != &right && size >= first_inexact_integer) {
      fail<Unsupported>("integer arithmetic is supported only below 2^53");
    }
    results.push_back(step(as_run(first, i), as_run(second, i)));
    const Interval a = as_read(first, i);
    const Interval b = as_read(second, i);
    if (!std::isfinite(results.back())) require_finite(left);
    if (step(a.lower, b.upper) != results.back() || step(a.upper, b.lower) != results.back()) {
      fail<Unsupported>("its result depends on how a computed constant is rounded");
    }
  }
  return constant(shape, std::move(results), type);
}

Operators constant_operators() {
  return {
      {"Constant", lower_constant, 0, "value value_float value_floats value_int value_ints"},
      {"ConstantOfShape", lower_constant_of_shape, 1, "value"},
      {"Range", lower_range, 3, "stash_type"},
      {"Shape", lower_shape, 1, "end start"},
      {"Size", lower_size},
  };
}

}  // namespace provenn::onnx
