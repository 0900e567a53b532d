#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "formats/onnx/builder.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/operators.hpp"

namespace provenn::onnx {
namespace {

Tensor transposed(const Tensor& x) { return swap_axes(x, x.rank() - 2, x.rank() - 1); }

Shape batch_of(const Tensor& x) { return {x.shape.begin(), x.shape.end() - 2}; }

/// The matrices of `x`, broadcast over `batch`, along a single first axis.
Tensor stacked(const Builder& builder, const Tensor& x, Shape batch) {
  const Shape stack{element_count(batch), x.shape[x.rank() - 2], x.shape.back()};
  batch.insert(batch.end(), stack.begin() + 1, stack.end());
  builder.make_room(batch);
  return reshape(broadcast(x, batch), stack);
}

/// One row of values times a matrix, or its transpose, if that is large and nearly all zeros, as in
/// networks that are constructed and not trained. Each result is then a node that reads only what
/// it needs.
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

Tensor times_matrix(Builder& builder, const Tensor& rows, const Tensor& matrix, bool is_turned) {
  if (auto sparse = sparse_product(builder, rows, matrix, is_turned)) return std::move(*sparse);
  return builder.project(rows, is_turned ? matrix : transposed(matrix));
}

/// Multiplies two stacks of matrices, each of rank 2 or more.
Tensor product(Builder& builder, const Tensor& left, const Tensor& right) {
  // A single matrix on either side is shared by all the linear nodes.
  if (right.rank() == 2) return times_matrix(builder, left, right, false);
  if (left.rank() == 2) return transposed(builder.project(transposed(right), left));

  Shape shape = common_shape(batch_of(left), batch_of(right));
  const Tensor rows = stacked(builder, left, shape);
  const Tensor columns = stacked(builder, transposed(right), shape);
  if (rows.shape[0] == 0) fail<Unsupported>("a matrix product has an empty batch");
  Tensors products;
  for (std::int64_t i = 0; i < rows.shape[0]; ++i) {
    products.push_back(builder.project(part(rows, i), part(columns, i)));
  }
  shape.insert(shape.end(), {rows.shape[1], columns.shape[1]});
  return reshape(builder.join(products), shape);
}

Tensors lower_matmul(const Call& call) {
  Tensor left = call.input(0);
  Tensor right = call.input(1);
  const bool is_row = left.rank() == 1;
  const bool is_column = right.rank() == 1;
  if (is_row) left.shape.insert(left.shape.begin(), 1);
  if (is_column) right.shape.push_back(1);
  if (left.rank() < 2 || right.rank() < 2 || left.shape.back() != right.shape[right.rank() - 2]) {
    fail("tensors of shapes {} and {} cannot be multiplied", describe(call.input(0).shape),
         describe(call.input(1).shape));
  }
  Tensor result = product(call.builder, left, right);
  if (is_row) result.shape.erase(result.shape.end() - 2);
  if (is_column) result.shape.pop_back();
  return {result};
}

/// Gemm's first operand, turned as `transA` says. From opset 29 on it has any rank but 0, and the
/// result keeps its leading axes.
Tensor gemm_rows(const Call& call) {
  Tensor rows = call.input(0);
  const bool is_turned = call.flag("transA");
  const bool takes_any_rank = call.opset >= 29;
  // MATLAB's exporter feeds Gemm a single row as an image, which can mean only one thing.
  if (!takes_any_rank && rows.rank() > 2 && rows.shape[0] == 1 && !is_turned &&
      std::ranges::count(rows.shape, 1) + 1 >= std::ssize(rows.shape)) {
    rows.shape = {1, element_count(rows.shape)};
  }
  if ((takes_any_rank ? rows.rank() == 0 : rows.rank() != 2) || call.input(1).rank() != 2) {
    fail("it needs {}, but gets the shapes {} and {}",
         takes_any_rank ? "rows and a matrix" : "two matrices", describe(rows.shape),
         describe(call.input(1).shape));
  }
  return is_turned && rows.rank() > 1 ? transposed(rows) : rows;
}

Tensors lower_gemm(const Call& call) {
  Builder& builder = call.builder;
  const Tensor sums = times_matrix(builder, gemm_rows(call), call.input(1), call.flag("transB"));
  Tensor result = builder.multiply(sums, scalar(call.real("alpha", 1)));
  if (call.has_input(2)) {
    const Tensor bias = builder.multiply(call.input(2), scalar(call.real("beta", 1)));
    if (common_shape(result.shape, bias.shape) != result.shape) {
      fail("a bias of shape {} does not fit a product of shape {}", describe(bias.shape),
           describe(result.shape));
    }
    result = builder.add(result, bias);
  }
  result.type = sums.type;  // `alpha` and `beta` are float32 whatever the operands are.
  return {result};
}

}  // namespace

Operators matrix_operators() {
  return {
      {"Gemm", lower_gemm, 3, "alpha beta broadcast transA transB"},
      {"MatMul", lower_matmul, 2},
  };
}

}  // namespace provenn::onnx
