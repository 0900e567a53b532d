#include "formats/onnx/folding.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "model/evaluate.hpp"

namespace provenn::onnx {
namespace {

/// A rational with its two blocks on the heap.
constexpr std::size_t rational_bytes = 96;
constexpr std::size_t numbers_between_checks = 64;
constexpr std::size_t most_bits = 1 << 17;

void require_small(const Rational& integer) {
  if (abs(integer) >= first_inexact_integer)
    fail<Unsupported>("integer arithmetic is supported only below 2^53");
}

std::vector<Rational> rationals_of(const Tensor& tensor, Context& context) {
  require_finite(tensor);
  context.check_room(tensor.size() * rational_bytes);
  std::vector<Rational> numbers;
  numbers.reserve(tensor.size());
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    if (i % numbers_between_checks == 0) context.check();
    numbers.push_back(tensor.numbers->exact(i));
  }
  return numbers;
}

}  // namespace

Tensor fold(Operation operation, const Tensor& left, const Tensor& right, Context& context) {
  assert(left.is_constant() && right.is_constant() && left.shape == right.shape);
  require_finite(right);
  const bool integral = is_integer(left.type) && is_integer(right.type);
  std::vector<Rational> results = rationals_of(left, context);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (i % numbers_between_checks == 0) context.check();
    const Rational operand = right.numbers->exact(i);
    if (operation == Operation::divide && operand == 0) fail("a constant is divided by zero");
    Rational result = apply_exactly(operation, results[i], operand);
    if (integral && !is_extremum(operation)) {
      result = result.get_num() / result.get_den();
      for (const Rational& integer : {results[i], operand, result}) require_small(integer);
    }
    // Each squaring doubles the digits, and one operation on them cannot be interrupted.
    if (mpz_sizeinbase(result.get_den_mpz_t(), 2) > most_bits) {
      fail<Unsupported>("a computed constant needs more than {} bits", most_bits);
    }
    results[i] = std::move(result);
  }
  return constant(left.shape, std::move(results), left.type);
}

Tensor fold_product(const Tensor& left, const Tensor& right, Context& context) {
  assert(left.rank() == 2 && right.rank() == 2 && left.shape[1] == right.shape[1]);
  const Shape shape{left.shape[0], right.shape[0]};
  const std::size_t width = left.shape[1];
  const std::size_t count = element_count(shape);
  require_finite(right);
  // A recurrent layer's usual initial state needs no arithmetic.
  if (left.is_all(0)) return constant(shape, std::vector<double>(count), left.type);

  const std::vector<Rational> rows = rationals_of(left, context);
  const std::vector<Rational> columns = rationals_of(right, context);
  context.check_room(count * rational_bytes);
  std::vector<Rational> results(count);
  for (std::size_t i = 0; i < count; ++i) {
    context.check();
    const std::size_t row = i / shape[1] * width;
    const std::size_t column = i % shape[1] * width;
    for (std::size_t k = 0; k < width; ++k) {
      if (rows[row + k] != 0) results[i] += rows[row + k] * columns[column + k];
    }
  }
  if (is_integer(left.type)) {
    std::ranges::for_each(rows, require_small);
    std::ranges::for_each(columns, require_small);
    std::ranges::for_each(results, require_small);
  }
  return constant(shape, std::move(results), left.type);
}

Tensor join_constants(const Tensors& parts) {
  const Type type = parts.front().type;
  if (std::ranges::all_of(parts, [](const Tensor& each) { return each.numbers->all_doubles(); })) {
    std::vector<double> numbers;
    std::string suspect;
    for (const Tensor& each : parts) {
      numbers.insert(numbers.end(), each.numbers->nearest().begin(), each.numbers->nearest().end());
      if (suspect.empty()) suspect = each.suspect;
    }
    const Shape shape{std::ssize(numbers)};
    Tensor joined = constant(shape, std::move(numbers), type);
    joined.suspect = std::move(suspect);
    return joined;
  }
  std::vector<Rational> numbers;
  for (const Tensor& each : parts) {
    require_finite(each);
    for (std::size_t i = 0; i < each.size(); ++i) numbers.push_back(each.numbers->exact(i));
  }
  const Shape shape{std::ssize(numbers)};
  return constant(shape, std::move(numbers), type);
}

}  // namespace provenn::onnx
