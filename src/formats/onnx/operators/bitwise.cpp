#include <algorithm>
#include <cmath>

#include "formats/onnx/choice.hpp"
#include "formats/onnx/integers.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"
#include "formats/onnx/steps.hpp"

// Operators on the bits of integers in two's complement, as fixed-point networks use them.
namespace provenn::onnx {
namespace {

Tensor integer_operand(const Call& call, std::size_t input) {
  const Tensor& x = call.input(input);
  if (!is_discrete(x.type)) fail("its operands must be integers");
  if (!x.is_constant()) return as_real(guarded(call.builder, x, guardable_integers));
  if (!call.builder.facts().of(x).lies_in(guardable_integers))
    fail<Unsupported>("it is supported only on integers up to 2^51");
  return as_real(x);
}

/// 1, 2, 4 and so on.
Tensor powers_of_two(int count) {
  std::vector<double> powers(count);
  for (int i = 0; i < count; ++i) powers[i] = std::ldexp(1.0, i);
  return constant({count}, std::move(powers), Type::float64);
}

/// The lowest `width` bits along a new last axis, and then the sign bit. The others must be like
/// it.
Tensor bits_of(Builder& builder, Tensor x, int width) {
  const std::size_t axis = x.rank();
  x.shape.push_back(1);
  const Tensor shifted = whole_quotient(builder, functions::floor, x, powers_of_two(width + 1));
  const Tensor higher = builder.multiply(take(shifted, axis, progression(1, width)), scalar(2));
  const Tensor low = builder.subtract(take(shifted, axis, progression(0, width)), higher);
  const Tensor sign = as_real(compare(builder, x, relations::less, scalar(0)));
  return builder.concatenate({limited(builder, low, {0, 1}), sign}, axis);
}

Tensor common_bits(Builder& builder, const Tensor& a, const Tensor& b) {
  const Interval range = hull(builder.facts().of(a).range, builder.facts().of(b).range);
  const int width = std::ilogb(std::max(range.magnitude(), 1.0)) + 1;
  const Tensor first = bits_of(builder, a, width);
  const Tensor both = builder.minimum(first, bits_of(builder, b, width));
  const Tensor weights = builder.join({powers_of_two(width), scalar(-std::ldexp(1.0, width))});
  Tensor sum = builder.project(both, reshape(weights, {1, width + 1}));
  sum.shape.pop_back();
  return sum;
}

/// Each is `in_sum` · (a + b) + `in_common` · (a & b).
template <int in_sum, int in_common>
Tensors lower_bit_by_bit(const Call& call) {
  Builder& builder = call.builder;
  const Tensor a = integer_operand(call, 0);
  const Tensor b = integer_operand(call, 1);
  Tensor result = builder.multiply(common_bits(builder, a, b), scalar(in_common));
  if (in_sum != 0) result = builder.add(builder.add(a, b), result);
  const Type type = call.input(0).type;
  return {limited(builder, with_type(result, type), range_of(type))};
}

Tensors lower_bitwise_not(const Call& call) {
  const Type type = call.input(0).type;
  const Interval range = range_of(type);
  const Tensor x = integer_operand(call, 0);
  if (type == Type::uint64) fail<Unsupported>("integer arithmetic is supported only below 2^53");
  return {with_type(call.builder.subtract(scalar(range.lower < 0 ? -1 : range.upper), x), type)};
}

Tensors lower_bit_shift(const Call& call) {
  Builder& builder = call.builder;
  const Type type = call.input(0).type;
  const Tensor x = integer_operand(call, 0);
  const Tensor amount = integer_operand(call, 1);
  const int width = std::ilogb(range_of(type).width() + 1);
  const Interval amounts{0, width - 1.0};
  if (amount.is_constant() && !builder.facts().of(amount).lies_in(amounts))
    fail<Unsupported>("it must shift by 0 to {} bits", width - 1);
  const Tensor factor = look_up(
      builder, one_hot(builder, guarded(builder, amount, amounts), 0, width), powers_of_two(width));
  const auto& direction = call.attribute<std::string>("direction");
  if (direction != "LEFT" && direction != "RIGHT") fail("its `direction` must be LEFT or RIGHT");
  return {with_type(direction == "LEFT" ? builder.multiply(x, factor)
                                        : whole_quotient(builder, functions::floor, x, factor),
                    type)};
}

}  // namespace

Operators bitwise_operators() {
  return {
      {"BitShift", lower_bit_shift, 2, "direction"},
      {"BitwiseAnd", lower_bit_by_bit<0, 1>, 2},
      {"BitwiseNot", lower_bitwise_not},
      {"BitwiseOr", lower_bit_by_bit<1, -1>, 2},
      {"BitwiseXor", lower_bit_by_bit<1, -2>, 2},
  };
}

}  // namespace provenn::onnx
