#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "bounds/shape_in_box.hpp"
#include "bounds/skeleton.hpp"
#include "kernels/aligned_vector.hpp"
#include "kernels/kernels.hpp"

namespace provenn {

/// Lower bounds by back-substitution (CROWN: Zhang et al. 2018), for several objectives at once,
/// one in each vector lane. From the last unit to the first, each is replaced by whichever of its
/// two lines is the worse for the objective, until a linear function of the inputs is left.
///
/// The results hold over the reals: see `Row` for how rounding is paid for.
class Crown {
 public:
  /// Clears the objectives, which may use the first `variables` variables.
  void start(const Skeleton& skeleton, std::size_t objectives, std::size_t variables);
  /// Adds a multiple of a row's quantity to an objective.
  void add(std::size_t objective, double multiplier, const Row& row);
  void run();

  /// A lower bound on the box, within the skeleton's shape; -infinity if there is none.
  double bound(std::size_t objective) const {
    const double sum = bounds_[objective];
    return std::isfinite(sum) ? sum : -infinity;
  }
  /// If there is a bound, the objective is at least offset + Σ coefficient · input on the box.
  double offset(std::size_t objective) const { return offsets_[objective]; }
  /// For a unit, its coefficient at the moment that it was replaced.
  double coefficient(Variable variable, std::size_t objective) const {
    return coefficients_[variable * lanes_ + objective];
  }
  void copy_coefficients(std::size_t objective, std::vector<double>& to) const {
    to.resize(variables_);
    for (Variable j = 0; j < variables_; ++j) to[j] = coefficient(j, objective);
  }

  /// Encloses each row's quantity, for at most `rows_at_once` rows. Objective 2i is row i, and
  /// objective 2i + 1 its negation. Each end is the tighter of the pass's and the ranges'.
  void enclose(const Skeleton& skeleton, std::span<const Row> rows);
  Interval enclosure(std::size_t row) const { return {bound(2 * row), -bound(2 * row + 1)}; }
  static constexpr std::size_t rows_at_once = 24;

 private:
  // Adds the least that the terms of the first variables can be, each within its range.
  void add_least(std::size_t count, std::vector<double>& sums) const;
  void use_shape(const RegionShape& shape);
  void take_differences(std::size_t first_unit, std::size_t count);
  void add_differences(std::size_t first_unit, std::size_t count);

  const kernels::Kernels& kernels_ = kernels::widest();
  const Skeleton* skeleton_ = nullptr;
  std::size_t objectives_ = 0;
  std::size_t lanes_ = 0;
  std::size_t variables_ = 0;
  kernels::AlignedVector<double> coefficients_;  // A row of lanes for each variable.
  kernels::AlignedVector<double> scaled_;
  std::vector<double> differences_;  // For each pair of twins, a row of their common coefficients.
  std::vector<double> offsets_;
  std::vector<double> bounds_;
  std::vector<double> flat_bounds_;
  ShapeInBox shape_;
};

}  // namespace provenn
