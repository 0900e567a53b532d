#include "formats/onnx/sparse.hpp"

#include <utility>
#include <vector>

namespace provenn::onnx {

std::optional<Tensor> sparse_product(Builder& builder, const Tensor& row, const Tensor& matrix,
                                     bool transposed) {
  constexpr std::size_t large = 1 << 14;
  constexpr std::size_t zeros_for_each_weight = 32;
  if (row.is_constant() || !matrix.is_constant() || !matrix.numbers->all_doubles() ||
      matrix.size() < large || std::cmp_not_equal(row.size(), row.shape.back()) ||
      row.shape.back() != matrix.shape[transposed ? 1 : 0]) {
    return std::nullopt;
  }
  const auto numbers = matrix.numbers->nearest();
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < numbers.size(); ++place) {
    if (numbers[place] == 0) continue;
    places.push_back(place);
    if (places.size() * zeros_for_each_weight > numbers.size()) return std::nullopt;
  }
  require_finite(matrix);

  struct Sum {
    std::vector<double> weights;
    Values operands;
  };
  Tensor result{.shape = row.shape, .type = row.type};
  result.shape.back() = matrix.shape[transposed ? 0 : 1];
  builder.make_room(result.shape);
  std::vector<Sum> sums(result.shape.back());
  const auto width = static_cast<std::size_t>(matrix.shape[1]);
  for (const std::size_t place : places) {
    Sum& sum = sums[transposed ? place / width : place % width];
    sum.weights.push_back(numbers[place]);
    sum.operands.push_back(row.values[transposed ? place % width : place / width]);
  }
  for (Sum& sum : sums) {
    if (sum.weights.empty()) sum = {{0}, {row.values.front()}};
    const std::int64_t terms = std::ssize(sum.weights);
    const Tensor operands{.shape = {terms}, .type = row.type, .values = std::move(sum.operands)};
    const Tensor weights = constant({1, terms}, std::move(sum.weights), matrix.type);
    result.values.push_back(builder.project(operands, weights).values.front());
  }
  return result;
}

}  // namespace provenn::onnx
