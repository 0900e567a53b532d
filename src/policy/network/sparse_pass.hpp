#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bounds/skeleton.hpp"
#include "kernels/aligned_vector.hpp"
#include "kernels/kernels.hpp"

namespace provenn::policy {

/// Evaluates a skeleton of ReLUs in float32, at one point in each vector lane. States that a search
/// meets together are alike, so half of the units or more are off at all of them, and every later
/// product leaves those out. That drops only terms which are 0, so a row's rounding error is at
/// most that of a plain sum. Every array has a row of lanes for each variable or atom.
class SparsePass {
 public:
  /// More lanes leave fewer units off in all of them, and fewer do not fill the kernels.
  static constexpr std::size_t most_lanes = 48;
  /// The count of lanes must be a multiple of this.
  static constexpr std::size_t lane_group = 8;

  /// `weights` are the skeleton's `all_weights()` as floats. Both must outlive the run. Returns the
  /// place where the caller writes the points.
  std::span<float> start(const Skeleton& skeleton, std::span<const float> weights,
                         std::size_t lanes);
  /// Returns the atoms.
  std::span<const float> run();
  /// Returns Σ factor · |variable| at each point of the run. It ends the run.
  std::span<const float> weigh_magnitudes(std::span<const float> factors);

 private:
  using Product = kernels::SparseProduct<float>;

  void compute_units();
  void sum_atoms();
  void list_terms(std::span<const Variable> columns);
  void multiply(const float* left, float* results);

  const Skeleton* skeleton_ = nullptr;
  const float* weights_ = nullptr;
  std::size_t lanes_ = 0;
  kernels::AlignedVector<float> values_;
  kernels::AlignedVector<float> sums_;  // After the atoms it has a row for the magnitudes.
  std::vector<std::uint8_t> is_live_;   // For each variable, whether some lane is not 0.
  std::vector<Product::Row> rows_;
  std::vector<Product::Term> terms_;
};

}  // namespace provenn::policy
