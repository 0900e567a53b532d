#pragma once

#include <cstddef>

#include "bounds/skeleton.hpp"
#include "kernels/kernels.hpp"

// A skeleton's matrices times arrays that hold a row of lanes for each variable, or for each row.
namespace provenn {

/// per_row += weights · per_variable, for `count` rows that share the columns of the first.
inline void multiply_forward(const Row& first, const double* per_variable, double* per_row,
                             std::size_t lanes, std::size_t count = 1) {
  kernels::widest().multiply_add({.rows = count,
                                  .columns = lanes,
                                  .depth = first.columns.size(),
                                  .left = first.weights,
                                  .left_row_stride = first.columns.size(),
                                  .left_depth_stride = 1,
                                  .right = {per_variable, lanes, first.columns.data()},
                                  .result = {per_row, lanes}});
}

/// per_variable += transposed weights · per_row
inline void multiply_backward(const Row& first, const double* per_row, double* per_variable,
                              std::size_t lanes, std::size_t count = 1) {
  kernels::widest().multiply_add({.rows = first.columns.size(),
                                  .columns = lanes,
                                  .depth = count,
                                  .left = first.weights,
                                  .left_row_stride = 1,
                                  .left_depth_stride = first.columns.size(),
                                  .right = {per_row, lanes},
                                  .result = {per_variable, lanes, first.columns.data()}});
}

inline void multiply_forward(const Skeleton& skeleton, const Block& block,
                             const double* per_variable, double* per_unit, std::size_t lanes) {
  multiply_forward(skeleton.row(block, block.first_unit), per_variable, per_unit, lanes,
                   block.units);
}

inline void multiply_backward(const Skeleton& skeleton, const Block& block, const double* per_unit,
                              double* per_variable, std::size_t lanes) {
  multiply_backward(skeleton.row(block, block.first_unit), per_unit, per_variable, lanes,
                    block.units);
}

}  // namespace provenn
