#pragma once

#include <cstddef>
#include <span>

#include "bounds/skeleton.hpp"
#include "kernels/kernels.hpp"

// A skeleton's matrices times arrays that hold a row of lanes for each variable, or for each row.
namespace provenn {

/// Rows that share their columns, row-major.
template <typename Number>
struct Matrix {
  std::span<const Variable> columns;
  const Number* weights = nullptr;
  std::size_t rows = 1;
};

inline Matrix<double> matrix_of(const Row& row) { return {row.columns, row.weights, 1}; }
inline Matrix<double> matrix_of(const Skeleton& skeleton, const Block& block) {
  return {skeleton.columns(block), skeleton.weights(block), block.units};
}

/// Calls `visit(position, matrix)` for each run of the listed atoms whose numbers follow each
/// other, and whose rows make one matrix.
template <typename Visit>
void for_runs_of_atoms(const Skeleton& skeleton, std::span<const std::uint32_t> atoms,
                       const Visit& visit) {
  for (std::size_t first = 0; first < atoms.size();) {
    Matrix<double> run = matrix_of(skeleton.atom(atoms[first]));
    while (first + run.rows < atoms.size() && atoms[first + run.rows] == atoms[first] + run.rows &&
           skeleton.atom(atoms[first + run.rows]).weights ==
               run.weights + run.rows * run.columns.size()) {
      ++run.rows;
    }
    visit(first, run);
    first += run.rows;
  }
}

/// per_row += matrix · per_variable
template <typename Number>
void multiply_forward(const Matrix<Number>& matrix, const Number* per_variable, Number* per_row,
                      std::size_t lanes) {
  kernels::multiply_add(
      kernels::Product<Number>{.rows = matrix.rows,
                               .columns = lanes,
                               .depth = matrix.columns.size(),
                               .left = matrix.weights,
                               .left_row_stride = matrix.columns.size(),
                               .left_depth_stride = 1,
                               .right = {per_variable, lanes, matrix.columns.data()},
                               .result = {per_row, lanes}});
}

/// per_variable += transposed matrix · per_row
template <typename Number>
void multiply_backward(const Matrix<Number>& matrix, const Number* per_row, Number* per_variable,
                       std::size_t lanes) {
  kernels::multiply_add(
      kernels::Product<Number>{.rows = matrix.columns.size(),
                               .columns = lanes,
                               .depth = matrix.rows,
                               .left = matrix.weights,
                               .left_row_stride = 1,
                               .left_depth_stride = matrix.columns.size(),
                               .right = {per_row, lanes},
                               .result = {per_variable, lanes, matrix.columns.data()}});
}

}  // namespace provenn
