#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bounds/tensor/sweeps.hpp"

namespace provenn {

/// The objectives of a sweep as affine functions of the variables. Each is within its error of its
/// constant plus its weights times the columns.
struct Rows {
  std::vector<Variable> columns{};
  std::vector<double> weights{};
  std::vector<double> constants{};
  std::vector<double> errors{};

  /// With the error that a skeleton over the same variables needs.
  Row row(std::size_t index, const Skeleton& skeleton) const {
    const double* own = &weights[index * columns.size()];
    return {columns, own, constants[index],
            skeleton.error_for(columns, own, constants[index], errors[index])};
  }
};

/// Finishes a sweep without relaxing any unit. `centres` has each objective's value at the centre.
Rows multiply_out(const TensorBounds& bounds, BackwardSweep<double>& sweep,
                  std::span<const Interval> centres);

}  // namespace provenn
