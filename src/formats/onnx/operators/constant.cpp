#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/storage.hpp"

// Operators that make constants, and the steps that are supported only on constants. Exporters use
// them to compute shapes.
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

/// Applies a function with jumps to two constants. A computed operand is exact here but rounded
/// when the model runs; where that changes the result, neither reading can be trusted.
Tensor apply_step(const Call& call, const Tensor& left, const Tensor& right, Type type,
                  const std::function<double(double, double)>& step) {
  if (!left.is_constant() || !right.is_constant()) {
    fail<Unsupported>("it is supported only on constants, not on values that depend on the input");
  }
  require_finite(left);
  require_finite(right);
  const Shape shape = common_shape(left.shape, right.shape);
  call.builder.make_room(shape);
  const Tensor first = broadcast(left, shape);
  const Tensor second = broadcast(right, shape);
  const auto as_run = [](const Tensor& tensor, std::size_t i) -> double {
    const double nearest = tensor.numbers->nearest()[i];
    return tensor.type == Type::float32 ? static_cast<float>(nearest) : nearest;
  };
  std::vector<double> results;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double size = std::min(std::abs(as_run(first, i)), std::abs(as_run(second, i)));
    // A huge integer is known well enough to be cast, or compared with a small one.
    if (is_integer(left.type) && &left != &right && size >= first_inexact_integer) {
      fail<Unsupported>("integer arithmetic is supported only below 2^53");
    }
    results.push_back(step(as_run(first, i), as_run(second, i)));
    const Interval a = Interval::around(first.numbers->exact(i));
    const Interval b = Interval::around(second.numbers->exact(i));
    if (step(a.lower, b.upper) != results.back() || step(a.upper, b.lower) != results.back()) {
      fail<Unsupported>("its result depends on how a computed constant is rounded");
    }
  }
  return constant(shape, std::move(results), type);
}

template <typename Relation>
Tensors lower_relation(const Call& call) {
  return {apply_step(call, call.input(0), call.input(1), Type::boolean, Relation())};
}

Tensors lower_not(const Call& call) {
  return {apply_step(call, call.input(0), scalar(0), Type::boolean, std::equal_to())};
}

Tensors lower_floor(const Call& call) {
  const Tensor& x = call.input(0);
  return {apply_step(call, x, x, x.type, [](double a, double) { return std::floor(a); })};
}

Tensors lower_ceil(const Call& call) {
  const Tensor& x = call.input(0);
  return {apply_step(call, x, x, x.type, [](double a, double) { return std::ceil(a); })};
}

Tensors lower_mod(const Call& call) {
  const bool truncates = call.flag("fmod");
  return {
      apply_step(call, call.input(0), call.input(1), call.input(0).type, [&](double a, double b) {
        if (b == 0) fail("a constant is divided by zero");
        if (is_integer(call.input(0).type) &&
            std::max(std::abs(a), std::abs(b)) >= first_inexact_integer) {
          fail<Unsupported>("integer arithmetic is supported only below 2^53");
        }
        const double rest = std::fmod(a, b);
        return truncates || rest == 0 || (rest < 0) == (b < 0) ? rest : rest + b;
      })};
}

Tensors lower_range(const Call& call) {
  Builder& builder = call.builder;
  const Tensor start = reshape(call.input(0), {});
  const Tensor delta = reshape(call.input(2), {});
  const Tensor span = builder.subtract(reshape(call.input(1), {}), start);
  const Tensor steps = apply_step(call, span, delta, Type::int64, [](double a, double b) {
    if (b == 0) fail("its step is zero");
    return std::max(std::ceil(a / b), 0.0);
  });
  const Shape shape = integers_of(steps);
  builder.make_room(shape);
  Tensor counts = integer_vector(progression(0, shape[0]));
  counts.type = start.type;
  return {builder.add(builder.multiply(counts, delta), start)};
}

/// Between float32 and float64 nothing changes, for the network is a function on the reals.
Tensors lower_cast(const Call& call) {
  Tensor x = call.input(0);
  const std::int64_t code = call.attribute<std::int64_t>("to");
  const Type type = type_of(code);
  if (type == Type::float32 || type == Type::float64) {
    x.type = type;
    return {x};
  }
  const std::string name = type_name(code);
  if (!x.is_constant() || type == Type::half || type == Type::other) {
    fail<Unsupported>("a cast to {} is not supported; export the model in float32 or float64",
                      name);
  }
  if (type == Type::boolean) return {apply_step(call, x, scalar(0), type, std::not_equal_to())};
  const double count = std::ldexp(1, 8 * static_cast<int>(element_bytes(code)));
  const double lowest = name.starts_with('u') ? 0 : -count / 2;
  return {apply_step(call, x, x, type, [&](double number, double) {
    if (number < lowest || number > lowest + count - 1) fail("{} does not fit in {}", number, name);
    return std::trunc(number);
  })};
}

Tensors lower_cast_like(const Call& call) {
  Tensor x = call.input(0);
  x.type = call.input(1).type;
  if (x.type != Type::float32 && x.type != Type::float64) {
    fail<Unsupported>("only casts to float32 and float64 are supported");
  }
  return {x};
}

}  // namespace

Operators constant_operators() {
  return {
      {"And", lower_relation<std::logical_and<>>, 2},
      {"Cast", lower_cast, 1, "round_mode saturate to"},
      {"CastLike", lower_cast_like, 2, "round_mode saturate"},
      {"Ceil", lower_ceil},
      {"Constant", lower_constant, 0, "value value_float value_floats value_int value_ints"},
      {"ConstantOfShape", lower_constant_of_shape, 1, "value"},
      {"Equal", lower_relation<std::equal_to<>>, 2},
      {"Floor", lower_floor},
      {"Greater", lower_relation<std::greater<>>, 2},
      {"GreaterOrEqual", lower_relation<std::greater_equal<>>, 2},
      {"Less", lower_relation<std::less<>>, 2},
      {"LessOrEqual", lower_relation<std::less_equal<>>, 2},
      {"Mod", lower_mod, 2, "fmod"},
      {"Not", lower_not},
      {"Or", lower_relation<std::logical_or<>>, 2},
      {"Range", lower_range, 3, "stash_type"},
      {"Shape", lower_shape, 1, "end start"},
      {"Size", lower_size},
  };
}

}  // namespace provenn::onnx
