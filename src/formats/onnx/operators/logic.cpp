#include <algorithm>
#include <cmath>
#include <functional>

#include "formats/onnx/integers.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/operators/activation.hpp"
#include "formats/onnx/operators/constant.hpp"
#include "formats/onnx/steps.hpp"

// Operators with jumps that work element by element: comparisons, logic, rounding and casts.
namespace provenn::onnx {
namespace {

template <const Relation* relation>
Tensors lower_relation(const Call& call) {
  const Tensor& left = call.input(0);
  const Tensor& right = call.input(1);
  if (!left.is_constant() || !right.is_constant())
    return {compare(call.builder, left, *relation, right)};
  return {fold_step(call.builder, left, right, Type::boolean, [](double a, double b) {
    return (a < b && relation->below) || (a == b && relation->equal) || (a > b && relation->above);
  })};
}

Tensor truth_of(const Call& call, std::size_t input) {
  return compare(call.builder, call.input(input), relations::unequal, scalar(0));
}

Tensors lower_not(const Call& call) { return {logical_not(call.builder, truth_of(call, 0))}; }

template <Operation operation>
Tensors lower_connective(const Call& call) {
  const Tensor left = truth_of(call, 0);
  return {call.builder.combine(operation, left, truth_of(call, 1))};
}

Tensors lower_xor(const Call& call) {
  const Tensor left = truth_of(call, 0);
  return {compare(call.builder, left, relations::unequal, truth_of(call, 1))};
}

/// A computed value is a real number wherever it is defined.
Tensor find_special(const Call& call, const std::function<bool(double)>& test) {
  const Tensor& x = call.input(0);
  call.builder.graph().has_steps |= !x.is_constant();
  std::vector<double> results(x.size());
  if (x.is_constant()) std::ranges::transform(x.numbers->nearest(), results.begin(), test);
  return constant(x.shape, std::move(results), Type::boolean);
}

Tensors lower_is_nan(const Call& call) {
  return {find_special(call, [](double x) { return std::isnan(x); })};
}

Tensors lower_is_inf(const Call& call) {
  return {find_special(call, [&](double x) {
    return std::isinf(x) && call.flag(x > 0 ? "detect_positive" : "detect_negative", true);
  })};
}

Tensor staircase_of(const Call& call, const Function& staircase, const Tensor& x) {
  if (x.is_constant()) {
    return fold_step(call.builder, x, x, x.type,
                     [&](double number, double) { return staircase.value(number); });
  }
  call.neuron_counts[call.node.operator_name] += x.size();
  return apply_staircase(call.builder, staircase, x);
}

template <const Function* staircase>
Tensors lower_staircase(const Call& call) {
  return {staircase_of(call, *staircase, call.input(0))};
}

Tensors lower_ceil(const Call& call) {
  const Tensor& x = call.input(0);
  if (x.is_constant())
    return {fold_step(call.builder, x, x, x.type, [](double a, double) { return std::ceil(a); })};
  return {call.builder.negate(staircase_of(call, functions::floor, call.builder.negate(x)))};
}

/// Gives x + shift above the threshold, and 0 elsewhere. The ReLU keeps a product out of it.
Tensor pass_above(Builder& builder, const Tensor& x, double threshold, double shift) {
  const Tensor excess = builder.subtract(x, scalar(threshold));
  const Tensor is_above = as_real(compare(builder, excess, relations::greater, scalar(0)));
  const Tensor jump = builder.add(scalar(threshold), scalar(shift));
  return with_type(builder.add(relu(builder, excess), builder.multiply(is_above, jump)), x.type);
}

Tensors lower_thresholded_relu(const Call& call) {
  return {pass_above(call.builder, call.input(0), call.real("alpha", 1), 0)};
}

Tensors lower_shrink(const Call& call) {
  Builder& builder = call.builder;
  const Tensor& x = call.input(0);
  const double threshold = call.real("lambd", 0.5F);
  const double bias = call.real("bias", 0);
  if (threshold < 0) fail<Unsupported>("a negative `lambd` is not supported");
  const Tensor upper = pass_above(builder, x, threshold, -bias);
  return {builder.subtract(upper, pass_above(builder, builder.negate(x), threshold, -bias))};
}

Tensor fold_remainder(const Call& call, bool truncates) {
  const Type type = call.input(0).type;
  return fold_step(call.builder, call.input(0), call.input(1), type, [&](double a, double b) {
    if (b == 0) fail("a constant is divided by zero");
    if (!std::isfinite(a) || !std::isfinite(b)) fail("its operands must be finite");
    if (is_integer(type) && std::max(std::abs(a), std::abs(b)) >= first_inexact_integer) {
      fail<Unsupported>("integer arithmetic is supported only below 2^53");
    }
    const double rest = std::fmod(a, b);
    return truncates || rest == 0 || (rest < 0) == (b < 0) ? rest : rest + b;
  });
}

Tensors lower_mod(const Call& call) {
  Builder& builder = call.builder;
  const bool truncates = call.flag("fmod");
  const Tensor a = as_real(call.input(0));
  const Tensor b = as_real(call.input(1));
  if (a.is_constant() && b.is_constant()) return {fold_remainder(call, truncates)};
  const Tensor quotient =
      whole_quotient(builder, truncates ? functions::trunc : functions::floor, a, b);
  const Tensor rest = builder.subtract(a, builder.multiply(quotient, b));

  // The remainder is smaller than the divisor, and has the sign of the dividend or the divisor.
  const Interval signs = builder.facts().of(truncates ? a : b).range;
  double size = builder.facts().of(b).range.magnitude();
  if (builder.facts().of(rest).is_whole && size >= 1 && size < first_inexact_integer)
    size = std::ceil(size) - 1;
  const Interval limits{signs.lower < 0 ? -size : 0, signs.upper > 0 ? size : 0};
  return {with_type(limited(builder, rest, limits), call.input(0).type)};
}

Tensor cast_to(const Call& call, Type type, std::string_view name) {
  const Tensor& x = call.input(0);
  if (type == Type::half || type == Type::other) {
    fail<Unsupported>("a cast to {} is not supported; export the model in float32 or float64",
                      name);
  }
  if (!x.is_constant() || type == Type::float32 || type == Type::float64)
    return cast(call.builder, x, type);
  if (type == Type::boolean)
    return fold_step(call.builder, x, scalar(0), type, std::not_equal_to());
  return fold_step(call.builder, x, x, type, [&](double number, double) {
    if (!range_of(type).contains(number)) fail("{} does not fit in {}", number, name);
    return std::trunc(number);
  });
}

Tensors lower_cast(const Call& call) {
  const std::int64_t code = call.attribute<std::int64_t>("to");
  return {cast_to(call, type_of(code), type_name(code))};
}

Tensors lower_cast_like(const Call& call) {
  return {cast_to(call, call.input(1).type, name_of(call.input(1).type))};
}

}  // namespace

Operators logic_operators() {
  return {
      {"And", lower_connective<Operation::minimum>, 2},
      {"Cast", lower_cast, 1, "round_mode saturate to"},
      {"CastLike", lower_cast_like, 2, "round_mode saturate"},
      {"Ceil", lower_ceil},
      {"Equal", lower_relation<&relations::equal>, 2},
      {"Floor", lower_staircase<&functions::floor>},
      {"Greater", lower_relation<&relations::greater>, 2},
      {"GreaterOrEqual", lower_relation<&relations::greater_or_equal>, 2},
      {"IsInf", lower_is_inf, 1, "detect_negative detect_positive"},
      {"IsNaN", lower_is_nan},
      {"Less", lower_relation<&relations::less>, 2},
      {"LessOrEqual", lower_relation<&relations::less_or_equal>, 2},
      {"Mod", lower_mod, 2, "fmod"},
      {"Not", lower_not},
      {"Or", lower_connective<Operation::maximum>, 2},
      {"Round", lower_staircase<&functions::round>},
      {"Shrink", lower_shrink, 1, "bias lambd"},
      {"Sign", lower_staircase<&functions::sign>},
      {"ThresholdedRelu", lower_thresholded_relu, 1, "alpha"},
      {"Xor", lower_xor, 2},
  };
}

}  // namespace provenn::onnx
