#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tensor/operators/operators.hpp"

namespace provenn::tensor {

/// y[i][j] = Σ_k a[i][k] · b[j][k], where both matrices vary, as in attention. Each row is a
/// position. With a₀ and b₀ at the centre, its change is exactly
///
///     δy[i][j] = Σ_k δa[i][k] · b₀[j][k] + Σ_k a₀[i][k] · δb[j][k] + Σ_k δa[i][k] · δb[j][k].
///
/// The first two sums are a linear operator, its *tangent*, and the last is a remainder. Nothing is
/// stored for a single term.
struct MatrixProduct {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  /// Each row of a is not negative and sums to one, as that of a softmax does. So a result is a
  /// weighted mean of a row of b.
  bool is_mean = false;

  Layout left_layout() const { return {rows, depth}; }
  Layout right_layout() const { return {columns, depth}; }
  Layout result_layout() const { return {rows, columns}; }
  std::size_t terms() const { return rows * columns * depth; }

  void evaluate(Batch<float>& left, Batch<float>& right, Batch<float>& result) const;
  /// Adds the gradient by one operand to `target`, from the value of the other.
  void differentiate(bool by_left, const Batch<float>& other, const Batch<float>& gradient,
                     Batch<float>& target) const;

  /// The tangent at the given a₀ and b₀, whose numbers are zero or at least `least_magnitude`.
  LinearPointer tangent(std::vector<double> left, std::vector<double> right) const;
};

}  // namespace provenn::tensor
