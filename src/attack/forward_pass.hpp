#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "bounds/block_products.hpp"
#include "bounds/skeleton.hpp"
#include "kernels/aligned_vector.hpp"

namespace provenn {

/// Evaluates a skeleton in plain floating point, `float` or `double`, at one point in each vector
/// lane, and differentiates it in reverse mode. Every array has a row of lanes for each variable or
/// atom. Each row of the skeleton is summed in some order, with one rounding for each operation at
/// most, so a caller may bound the error. A pass keeps its memory from one start to the next.
template <typename Number>
class ForwardPass {
 public:
  /// Replaces the lanes of a smooth unit's argument by its values.
  using Activation = std::function<void(std::size_t unit, std::span<Number> lanes)>;

  /// `weights` are the skeleton's `all_weights()` as `Number`s. Both must outlive the runs.
  void start(const Skeleton& skeleton, std::span<const Number> weights, std::size_t lanes);
  /// The caller writes the points here before a run.
  std::span<Number> inputs() { return values().first(skeleton_->inputs() * lanes_); }
  /// The inputs, and then the units.
  std::span<Number> values() { return {values_.data(), skeleton_->variables() * lanes_}; }

  /// Computes the units. Smooth ones use `Function::value`, unless `smooth` is given.
  void run(const Activation& smooth = {});
  /// Computes the listed atoms from the last run, each lowered by `errors` times its error. The
  /// rows of other atoms are undefined.
  std::span<const Number> sum_atoms(std::span<const std::uint32_t> atoms, double errors = 0);
  /// The gradient of Σ weight · atom over the listed atoms, at the last run: by each input, and
  /// then by each unit's argument.
  std::span<const Number> differentiate(std::span<const std::uint32_t> atoms,
                                        std::span<const Number> atom_weights);

 private:
  Matrix<Number> in_numbers(const Matrix<double>& matrix) const;

  const Skeleton* skeleton_ = nullptr;
  const Number* weights_ = nullptr;
  std::size_t lanes_ = 0;
  kernels::AlignedVector<Number> values_;
  kernels::AlignedVector<Number> arguments_;  // Only smooth units keep theirs, for their slopes.
  kernels::AlignedVector<Number> sums_;
  kernels::AlignedVector<Number> gradients_;
};

extern template class ForwardPass<float>;
extern template class ForwardPass<double>;

}  // namespace provenn
