#include "tensor/operators/matrix_product.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/kernels.hpp"

namespace provenn::tensor {
namespace {

void add_products(float* __restrict sums, const float* a, const float* b, std::size_t count) {
#pragma GCC unroll 1
  for (std::size_t i = 0; i < count; ++i) sums[i] += a[i] * b[i];
}

// In a weighted mean, the changes of a row of a sum to zero. So any number may be taken from all
// the b₀[j][k] that they multiply, and this takes the mean itself. An error that the weights of a
// row have in common then cancels, and each weight counts only by how far its value stands out.
class ProductTangent final : public InBothPrecisions<ProductTangent> {
 public:
  ProductTangent(MatrixProduct shape, std::vector<double> left, std::vector<double> right)
      : shape_(shape),
        left_(std::move(left)),
        right_(std::move(right)),
        means_(shape.rows * shape.columns) {
    for (std::size_t i = 0; i < means_.size() && shape.is_mean; ++i) {
      const double* row = &left_[i / shape.columns * shape.depth];
      means_[i] =
          std::inner_product(row, row + shape.depth, &right_[i % shape.columns * shape.depth], 0.0);
    }
  }

  Layout operand_layout() const override { return shape_.left_layout(); }
  Layout result_layout() const override { return shape_.result_layout(); }

  Values lower(Graph& graph, std::span<const Values> operands) const override {
    const auto row_of = [&](const auto& matrix, std::size_t row) {
      return std::span(matrix).subspan(row * shape_.depth, shape_.depth);
    };
    Values results;
    std::vector<double> by_left;
    for (std::size_t i = 0; i < shape_.rows; ++i) {
      weights_of_left<false>(i, by_left);
      for (std::size_t j = 0; j < shape_.columns; ++j) {
        std::vector<double> weights;
        Values terms;
        for (const auto part : {row_of(by_left, j), row_of(left_, i)})
          weights.insert(weights.end(), part.begin(), part.end());
        for (const auto part : {row_of(operands[0], i), row_of(operands[1], j)})
          terms.insert(terms.end(), part.begin(), part.end());
        results.push_back(graph.add_linear(std::make_shared<Coefficients>(weights), terms).front());
      }
    }
    return results;
  }

  template <bool magnitudes, typename Number>
  void multiply(Sources<Number> operands, Batch<Number>& result) const {
    const std::size_t lanes = result.lanes();
    const std::size_t depth = shape_.depth;
    thread_local std::vector<Number> weights;
    result.reserve(operands[1]->empty() ? operands[0]->positions().size() : shape_.rows);
    for (const std::uint32_t i : operands[0]->positions()) {
      if (shape_.is_mean || i == operands[0]->positions().front())
        weights_of_left<magnitudes>(i, weights);
      kernels::multiply_add(kernels::Product<Number>{shape_.columns,
                                                     lanes,
                                                     depth,
                                                     weights.data(),
                                                     depth,
                                                     1,
                                                     {operands[0]->find(i), lanes},
                                                     {result.touch(i), lanes}});
    }
    if (operands[1]->empty()) return;
    for (std::size_t i = 0; i < shape_.rows; ++i) result.touch(i);
    weights_of_right<magnitudes>(result.positions(), weights);
    for (const std::uint32_t j : operands[1]->positions()) {
      kernels::multiply_add(
          kernels::Product<Number>{shape_.rows,
                                   lanes,
                                   depth,
                                   weights.data(),
                                   depth,
                                   1,
                                   {operands[1]->find(j), lanes},
                                   {result.numbers().data() + j * lanes, result.stride()}});
    }
  }

  template <typename Number>
  void multiply_transposed(Batch<Number>& result, Targets<Number> operands) const {
    if (result.empty()) return;
    const std::size_t lanes = result.lanes();
    const std::size_t depth = shape_.depth;
    thread_local std::vector<Number> weights;
    for (const std::uint32_t i : result.positions()) {
      if (shape_.is_mean || i == result.positions().front()) weights_of_left<false>(i, weights);
      kernels::multiply_add(kernels::Product<Number>{depth,
                                                     lanes,
                                                     shape_.columns,
                                                     weights.data(),
                                                     1,
                                                     depth,
                                                     {result.find(i), lanes},
                                                     {operands[0].batch->touch(i), lanes}});
    }
    weights_of_right<false>(result.positions(), weights);
    for (std::size_t j = 0; j < shape_.columns; ++j) {
      kernels::multiply_add(
          kernels::Product<Number>{depth,
                                   lanes,
                                   result.positions().size(),
                                   weights.data(),
                                   1,
                                   depth,
                                   {result.numbers().data() + j * lanes, result.stride()},
                                   {operands[1].batch->touch(j), lanes}});
    }
  }

  void add_offset(Batch<float>& /*result*/) const override {}
  double rounding() const override { return share_lost_in(2 * shape_.depth + 4); }
  std::size_t fan_out() const override { return shape_.rows + shape_.columns; }
  double work() const override { return static_cast<double>(2 * shape_.terms()); }
  double norm(std::span<const double> /*operands*/, bool /*rigorous*/,
              Context& /*context*/) const override {
    return infinity;
  }
  device::LinearMap map_of(std::size_t operand) const override {
    device::Sparse entries;
    std::vector<float> by_left;
    for (device::Index i = 0, result = 0; i < shape_.rows; ++i) {
      weights_of_left<false>(i, by_left);
      for (device::Index j = 0; j < shape_.columns; ++j, ++result) {
        for (device::Index k = 0; k < shape_.depth; ++k) {
          const auto in_left = static_cast<device::Index>(i * shape_.depth + k);
          const auto in_right = static_cast<device::Index>(j * shape_.depth + k);
          entries.push_back(
              operand == 0 ? device::Entry{result, in_left, by_left[in_right]}
                           : device::Entry{result, in_right, static_cast<float>(left_[in_left])});
        }
      }
    }
    return entries;
  }

 private:
  // The matrix that takes the changes of one row of a to that row of the result.
  template <bool magnitudes, typename Number>
  void weights_of_left(std::size_t row, std::vector<Number>& weights) const {
    weights.resize(right_.size());
    for (std::size_t j = 0, at = 0; j < shape_.columns; ++j) {
      const double mean = means_[row * shape_.columns + j];
      for (std::size_t k = 0; k < shape_.depth; ++k, ++at) {
        const double weight = right_[at] - mean;
        weights[at] = static_cast<Number>(
            magnitudes && weight != 0 ? std::max(std::abs(weight), least_magnitude) : weight);
      }
    }
  }
  // The matrix that takes the changes of any row of b to its column of the result.
  template <bool magnitudes, typename Number>
  void weights_of_right(std::span<const std::uint32_t> rows, std::vector<Number>& weights) const {
    weights.clear();
    for (const std::uint32_t i : rows) {
      for (const double weight : std::span(left_).subspan(i * shape_.depth, shape_.depth))
        weights.push_back(static_cast<Number>(magnitudes ? std::abs(weight) : weight));
    }
  }

  MatrixProduct shape_;
  std::vector<double> left_;
  std::vector<double> right_;
  std::vector<double> means_;  // For each result, or zeros.
};

}  // namespace

void MatrixProduct::evaluate(Batch<float>& left, Batch<float>& right, Batch<float>& result) const {
  for (std::size_t i = 0; i < rows; ++i) left.touch(i);
  for (std::size_t j = 0; j < columns; ++j) right.touch(j);
  with_lanes(result.lanes(), [&](auto lanes) {
    for (std::size_t i = 0; i < rows; ++i) {
      const float* a = left.find(i);
      float* sums = result.touch(i);
      for (std::size_t j = 0; j < columns; ++j, sums += lanes) {
        const float* b = right.find(j);
        for (std::size_t k = 0; k < depth; ++k)
          add_products(sums, a + k * lanes, b + k * lanes, lanes);
      }
    }
  });
}

void MatrixProduct::differentiate(bool by_left, const Batch<float>& other,
                                  const Batch<float>& gradient, Batch<float>& target) const {
  with_lanes(gradient.lanes(), [&](auto lanes) {
    for (const std::uint32_t i : gradient.positions()) {
      for (std::size_t j = 0; j < columns; ++j) {
        const float* slopes = gradient.find(i) + j * lanes;
        const float* factors = other.find(by_left ? j : i);
        float* sums = target.touch(by_left ? i : j);
        for (std::size_t k = 0; k < depth; ++k)
          add_products(sums + k * lanes, slopes, factors + k * lanes, lanes);
      }
    }
  });
}

LinearPointer MatrixProduct::tangent(std::vector<double> left, std::vector<double> right) const {
  return std::make_shared<ProductTangent>(*this, std::move(left), std::move(right));
}

}  // namespace provenn::tensor
