#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bounds/goal.hpp"
#include "bounds/skeleton.hpp"
#include "kernels/aligned_vector.hpp"

namespace provenn {

/// Runs a skeleton and its goal in plain floating point, at one point in each vector lane.
class Probe {
 public:
  explicit Probe(const Goal& goal) : goal_(goal) {}

  /// `atoms` lists the open ones. The arguments must outlive the runs that follow.
  void start(const Skeleton& skeleton, const Goal::Open& open, std::span<const std::uint32_t> atoms,
             std::size_t points);
  std::size_t lanes() const { return lanes_; }
  double& input(Variable variable, std::size_t lane) { return values_[variable * lanes_ + lane]; }

  void run();
  /// How far the goal is from holding, rounding apart: not positive at a likely counterexample.
  double distance(std::size_t lane) const { return distances_[lane]; }

  /// Works out the gradients of the distances. A lane whose `target` is not zero keeps to the case
  /// of each disjunction that this number picks, and any other follows the nearest case.
  void differentiate(std::span<const std::uint64_t> targets);
  double gradient(Variable variable, std::size_t lane) const {
    return gradients_[variable * lanes_ + lane];
  }

 private:
  void measure(std::size_t part);
  void blame(std::size_t part, std::size_t lane, double weight, std::uint64_t target);

  const Goal& goal_;
  const Skeleton* skeleton_ = nullptr;
  const Goal::Open* open_ = nullptr;
  std::span<const std::uint32_t> atoms_;
  std::size_t lanes_ = 0;

  // Each has a row of lanes: for each variable, unit, atom, part, variable and atom.
  kernels::AlignedVector<double> values_;
  kernels::AlignedVector<double> arguments_;
  std::vector<double> sums_;
  std::vector<double> distances_;
  kernels::AlignedVector<double> gradients_;
  std::vector<double> atom_weights_;
};

}  // namespace provenn
