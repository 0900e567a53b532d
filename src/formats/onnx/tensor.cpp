#include "formats/onnx/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>
#include <string_view>

namespace provenn::onnx {
namespace {

struct TypeCode {
  std::string_view name;
  Type type;
};

constexpr auto type_codes = std::to_array<TypeCode>({
    {"undefined", Type::other},
    {"float32", Type::float32},
    {"uint8", Type::uint8},
    {"int8", Type::int8},
    {"uint16", Type::uint16},
    {"int16", Type::int16},
    {"int32", Type::int32},
    {"int64", Type::int64},
    {"string", Type::other},
    {"bool", Type::boolean},
    {"float16", Type::half},
    {"float64", Type::float64},
    {"uint32", Type::uint32},
    {"uint64", Type::uint64},
    {"complex64", Type::other},
    {"complex128", Type::other},
    {"bfloat16", Type::half},
    {"float8e4m3fn", Type::other},
    {"float8e4m3fnuz", Type::other},
    {"float8e5m2", Type::other},
    {"float8e5m2fnuz", Type::other},
    {"uint4", Type::uint4},
    {"int4", Type::int4},
    {"float4e2m1", Type::other},
    {"float8e8m0", Type::other},
    {"uint2", Type::uint2},
    {"int2", Type::int2},
});

struct IntegerRange {
  Type type;
  Interval numbers;  ///< The limits of 64 bits are rounded to doubles, as stored numbers are.
};

constexpr auto integer_ranges = std::to_array<IntegerRange>({
    {Type::int2, {-2, 1}},
    {Type::int4, {-8, 7}},
    {Type::int8, {-0x1p7, 0x1p7 - 1}},
    {Type::int16, {-0x1p15, 0x1p15 - 1}},
    {Type::int32, {-0x1p31, 0x1p31 - 1}},
    {Type::int64, {-0x1p63, 0x1p63}},
    {Type::uint2, {0, 3}},
    {Type::uint4, {0, 15}},
    {Type::uint8, {0, 0x1p8 - 1}},
    {Type::uint16, {0, 0x1p16 - 1}},
    {Type::uint32, {0, 0x1p32 - 1}},
    {Type::uint64, {0, 0x1p64}},
});

bool is_listed(std::int64_t code) { return code >= 0 && code < std::ssize(type_codes); }

}  // namespace

Type type_of(std::int64_t code) { return is_listed(code) ? type_codes[code].type : Type::other; }

std::string type_name(std::int64_t code) {
  return is_listed(code) ? std::string(type_codes[code].name) : fmt::format("type {}", code);
}

bool is_integer(Type type) {
  return std::ranges::find(integer_ranges, type, &IntegerRange::type) != integer_ranges.end();
}

bool is_discrete(Type type) { return is_integer(type) || type == Type::boolean; }

Interval range_of(Type type) {
  const auto* range = std::ranges::find(integer_ranges, type, &IntegerRange::type);
  if (range != integer_ranges.end()) return range->numbers;
  return type == Type::boolean ? Interval{0, 1} : Interval::whole();
}

std::string_view name_of(Type type) {
  return std::ranges::find(type_codes, type, &TypeCode::type)->name;
}

void require_own_type(const Tensor& tensor) {
  if (!is_integer(tensor.type)) return;
  const std::string_view name = name_of(tensor.type);
  const Interval range = range_of(tensor.type);
  if (!tensor.is_constant() || !tensor.numbers->all_doubles()) {
    fail<Unsupported>("its result is truncated to {}; cast the operands to a float first", name);
  }
  for (const double number : tensor.numbers->nearest()) {
    if (number == std::trunc(number) && range.contains(number)) continue;
    fail<Unsupported>("it computes {}, which does not fit in its type {}", number, name);
  }
}

bool Tensor::is_all(double number) const {
  return is_constant() && numbers->all_doubles() &&
         std::ranges::all_of(numbers->nearest(), [&](double each) { return each == number; });
}

void check_rank(std::size_t rank) {
  if (rank > most_axes) fail("a tensor has {} axes; the limit is {}", rank, most_axes);
}

std::int64_t element_count(std::span<const std::int64_t> shape) {
  check_rank(shape.size());
  // Empty axes count as 1 here, so that the product of any of the axes is bounded too.
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0)
      fail("the shape {} has a negative axis", describe({shape.begin(), shape.end()}));
    if (extent > largest_size / count) {
      fail("a tensor of shape {} is too large; the limit is {} elements",
           describe({shape.begin(), shape.end()}), largest_size);
    }
    count *= std::max<std::int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

std::string describe(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Tensor constant(Shape shape, std::vector<double> numbers, Type type) {
  assert(element_count(shape) == std::ssize(numbers));
  return {.shape = std::move(shape),
          .type = type,
          .numbers = std::make_shared<const Coefficients>(std::move(numbers))};
}

Tensor constant(Shape shape, std::vector<Rational> numbers, Type type) {
  assert(element_count(shape) == std::ssize(numbers));
  auto exact = std::make_shared<const Coefficients>(std::move(numbers));
  for (std::size_t i = 0; i < exact->size(); ++i) {
    const double nearest = exact->nearest()[i];
    if (std::isinf(nearest) || (!std::isnormal(nearest) && exact->exact(i) != nearest)) {
      fail("a computed constant is outside the range of float64");
    }
  }
  return {.shape = std::move(shape), .type = type, .numbers = std::move(exact)};
}

Tensor scalar(double number, Type type) { return constant({}, std::vector{number}, type); }

Tensor counting(std::int64_t first, std::int64_t count) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), static_cast<double>(first));
  return constant({count}, std::move(numbers), Type::int64);
}

void require_finite(const Tensor& tensor) {
  if (tensor.suspect.empty() || !tensor.is_constant()) return;
  for (const double number : tensor.numbers->nearest()) {
    if (std::isfinite(number)) continue;
    fail("the tensor `{}` holds {}, and weights must be finite; did training diverge?",
         tensor.suspect, std::isnan(number) ? "NaN" : "an infinity");
  }
}

Integers integers_of(const Tensor& tensor) {
  if (!tensor.is_constant()) {
    fail<Unsupported>("shapes, axes and indices must not depend on the network's input");
  }
  constexpr double saturated = first_inexact_integer;
  Integers integers;
  for (const double number : tensor.numbers->nearest()) {
    if (number != std::trunc(number) || !tensor.numbers->all_doubles()) {
      fail("a shape, an axis or an index is {}, which is no whole number", number);
    }
    integers.push_back(static_cast<std::int64_t>(std::clamp(number, -saturated, saturated)));
  }
  return integers;
}

}  // namespace provenn::onnx
