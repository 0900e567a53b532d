#include <cmath>
#include <map>

#include "formats/onnx/integers.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "model/special_functions.hpp"
#include "model/staircases.hpp"

namespace provenn::onnx {
namespace {

/// Before opset 7, `axis` told where the second operand's axes begin among the first one's.
Tensor second_operand(const Call& call) {
  Tensor operand = call.input(1);
  if (!call.has("axis")) return operand;
  if (call.opset >= 7) fail<Unsupported>("the attribute `axis` is not supported from opset 7 on");
  const std::size_t rank = call.input(0).rank();
  const std::size_t axes = rank - resolve_axis(call.integer("axis", 0), rank);
  if (operand.rank() > axes) fail("the second operand does not fit in from `axis` on");
  operand.shape.resize(axes, 1);
  return operand;
}

template <Operation operation>
Tensors lower_binary(const Call& call) {
  return {call.builder.combine(operation, call.input(0), second_operand(call))};
}

Tensors lower_div(const Call& call) {
  const Tensor& dividend = call.input(0);
  const Tensor divisor = second_operand(call);
  if (!is_integer(dividend.type) || (dividend.is_constant() && divisor.is_constant()))
    return {call.builder.divide(dividend, divisor)};
  return {whole_quotient(call.builder, functions::trunc, dividend, divisor)};
}

template <Operation operation>
Tensors lower_variadic(const Call& call) {
  Tensor result = call.input(0);
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    result = call.builder.combine(operation, result, call.input(i));
  }
  return {result};
}

Tensors lower_mean(const Call& call) {
  const Tensor count = scalar(static_cast<double>(call.inputs.size()));
  return {call.builder.divide(lower_variadic<Operation::add>(call).front(), count)};
}

template <const Function* function>
Tensors lower_function(const Call& call) {
  return {call.builder.apply(*function, call.input(0))};
}

Tensors lower_log1p(const Call& call) {
  return {call.builder.apply(functions::log, call.builder.add(call.input(0), scalar(1)))};
}

Tensors lower_expm1(const Call& call) {
  return {call.builder.subtract(call.builder.apply(functions::exp, call.input(0)), scalar(1))};
}

Tensors lower_neg(const Call& call) { return {call.builder.negate(call.input(0))}; }

Tensors lower_reciprocal(const Call& call) {
  return {call.builder.divide(scalar(1, call.input(0).type), call.input(0))};
}

/// This is defined for a positive base only.
Tensor real_power(Builder& builder, const Tensor& base, const Tensor& exponent) {
  return builder.apply(functions::exp,
                       builder.multiply(builder.apply(functions::log, base), exponent));
}

/// Uses repeated squaring, which is exact and holds for a base of any sign.
Tensor whole_power(Builder& builder, const Tensor& base, std::int64_t exponent) {
  const Tensor one = scalar(1, base.type);
  if (exponent == 0) return broadcast(one, base.shape);
  if (exponent == 1) return base;
  if (exponent < 0) return builder.divide(one, whole_power(builder, base, -exponent));
  const Tensor root = whole_power(builder, base, exponent / 2);
  const Tensor square = builder.multiply(root, root);
  return exponent % 2 == 0 ? square : builder.multiply(square, base);
}

Tensor fixed_power(Builder& builder, const Tensor& base, double exponent) {
  constexpr double largest_exponent = 1024;
  if (std::abs(exponent) > largest_exponent) {
    fail<Unsupported>("exponents beyond {} are not supported", largest_exponent);
  }
  if (exponent == std::trunc(exponent)) {
    return whole_power(builder, base, static_cast<std::int64_t>(exponent));
  }
  // An exponent of n / 2 goes through the square root, which is defined at 0, unlike the logarithm.
  if (2 * exponent == std::trunc(2 * exponent)) {
    return fixed_power(builder, builder.apply(functions::sqrt, base), 2 * exponent);
  }
  return real_power(builder, base, scalar(exponent));
}

Tensors lower_pow(const Call& call) {
  Builder& builder = call.builder;
  const Tensor exponent = second_operand(call);
  if (!exponent.is_constant() || !exponent.numbers->all_doubles()) {
    return {real_power(builder, call.input(0), exponent)};
  }
  require_finite(exponent);
  const Shape shape = common_shape(call.input(0).shape, exponent.shape);
  builder.make_room(shape);
  const Tensor bases = broadcast(call.input(0), shape);
  const Tensor exponents = broadcast(exponent, shape);
  if (bases.size() == 0) return {bases};

  // Elements with the same exponent are raised together, and then put back in order.
  std::map<double, Integers> groups;
  std::int64_t position = 0;
  for (const double each : exponents.numbers->nearest()) groups[each].push_back(position++);
  Tensors powers;
  Integers order(bases.size());
  position = 0;
  for (const auto& [each, members] : groups) {
    powers.push_back(fixed_power(builder, pick(bases, members), each));
    for (const std::int64_t member : members) order[member] = position++;
  }
  return {reshape(pick(builder.join(powers), order), shape)};
}

}  // namespace

Operators arithmetic_operators() {
  constexpr std::string_view old_broadcasting = "axis broadcast";
  return {
      {"Acos", lower_function<&functions::acos>},
      {"Acosh", lower_function<&functions::acosh>},
      {"Add", lower_binary<Operation::add>, 2, old_broadcasting},
      {"Asin", lower_function<&functions::asin>},
      {"Asinh", lower_function<&functions::asinh>},
      {"Atan", lower_function<&functions::atan>},
      {"Atanh", lower_function<&functions::atanh>},
      {"Cos", lower_function<&functions::cos>},
      {"Cosh", lower_function<&functions::cosh>},
      {"Div", lower_div, 2, old_broadcasting},
      {"Erf", lower_function<&functions::erf>},
      {"Exp", lower_function<&functions::exp>},
      {"Expm1", lower_expm1},
      {"Log", lower_function<&functions::log>},
      {"Log1p", lower_log1p},
      {"Max", lower_variadic<Operation::maximum>, any_number},
      {"Mean", lower_mean, any_number},
      {"Min", lower_variadic<Operation::minimum>, any_number},
      {"Mul", lower_binary<Operation::multiply>, 2, old_broadcasting},
      {"Neg", lower_neg},
      {"Pow", lower_pow, 2, old_broadcasting},
      {"Reciprocal", lower_reciprocal},
      {"Sin", lower_function<&functions::sin>},
      {"Sinh", lower_function<&functions::sinh>},
      {"Sqrt", lower_function<&functions::sqrt>},
      {"Sub", lower_binary<Operation::subtract>, 2, old_broadcasting},
      {"Sum", lower_variadic<Operation::add>, any_number},
      {"Tan", lower_function<&functions::tan>},
  };
}

}  // namespace provenn::onnx
