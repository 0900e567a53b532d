#include "formats/onnx/integers.hpp"

#include <cassert>

#include "formats/onnx/layout.hpp"
#include "formats/onnx/steps.hpp"

namespace provenn::onnx {

// As in `defined_where`, the guards jump half way between whole numbers.
Tensor guarded(Builder& builder, const Tensor& x, Interval limits) {
  const Fact fact = builder.facts().of(x);
  assert(fact.is_whole);
  if (fact.lies_in(limits)) return x;
  const Tensor plain = builder.as_variable(x);
  Tensor result = plain;
  const auto require = [&](const Tensor& margin) {
    result = builder.add(result, builder.apply(functions::guard, margin));
  };
  if (fact.range.lower < limits.lower) require(builder.subtract(plain, scalar(limits.lower - 0.5)));
  if (fact.range.upper > limits.upper) require(builder.subtract(scalar(limits.upper + 0.5), plain));
  return limited(builder, result, limits);
}

Tensor kept_in_type(Builder& builder, Tensor x, Value first_new) {
  if (x.is_constant()) require_own_type(x);
  if (x.is_constant() || !is_integer(x.type)) return x;
  const Interval safe =
      intersect(range_of(x.type), {-first_inexact_integer, first_inexact_integer});
  Integers unsafe;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Fact fact = builder.facts().of(x.values[i]);
    if (!fact.is_whole) {
      fail<Unsupported>("its result is truncated to {}; cast the operands to a float first",
                        name_of(x.type));
    }
    const bool is_stored = fact.range.width() == 0 && fact.lies_in(range_of(x.type));
    if (x.values[i] >= first_new && !is_stored && !fact.lies_in(safe))
      unsafe.push_back(static_cast<std::int64_t>(i));
  }
  if (unsafe.empty()) return x;
  const Tensor checked = guarded(builder, pick(x, unsafe), intersect(safe, guardable_integers));
  for (std::size_t i = 0; i < unsafe.size(); ++i) x.values[unsafe[i]] = checked.values[i];
  return x;
}

Tensor cast(Builder& builder, const Tensor& x, Type type) {
  if (type == x.type) return x;
  if (type == Type::boolean) return compare(builder, x, relations::unequal, scalar(0));
  if (!is_integer(type)) return with_type(x, type);
  return kept_in_type(builder, with_type(apply_staircase(builder, functions::trunc, x), type), 0);
}

// Between whole numbers, floor(a / b) = floor((a + 1/2) / b) for b > 0, which is never on a jump.
Tensor whole_quotient(Builder& builder, const Function& staircase, const Tensor& dividend,
                      const Tensor& divisor) {
  assert(&staircase == &functions::floor || &staircase == &functions::trunc);
  const Tensor a = as_real(dividend);
  const Tensor b = as_real(divisor);
  const Fact fact = builder.facts().of(a);
  if (!fact.is_whole || !builder.facts().of(b).is_whole) {
    return with_type(apply_staircase(builder, staircase, builder.divide(a, b)), dividend.type);
  }
  const Tensor is_negative = as_real(compare(builder, b, relations::less, scalar(0)));
  const Tensor direction = builder.add(builder.multiply(is_negative, scalar(-2)), scalar(1));
  const Tensor size = builder.multiply(b, direction);
  const auto floor_of_quotient = [&](const Tensor& x) {
    return apply_staircase(builder, functions::floor,
                           builder.divide(builder.add(x, scalar(0.5)), size));
  };
  if (&staircase == &functions::floor) {
    return with_type(floor_of_quotient(builder.multiply(a, direction)), dividend.type);
  }
  const bool has_signs = fact.range.lower < 0;
  Tensor result = floor_of_quotient(has_signs ? builder.maximum(a, scalar(0)) : a);
  if (has_signs) {
    result =
        builder.subtract(result, floor_of_quotient(builder.maximum(builder.negate(a), scalar(0))));
  }
  return with_type(builder.multiply(result, direction), dividend.type);
}

}  // namespace provenn::onnx
