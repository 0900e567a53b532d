#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bounds/shape_in_box.hpp"
#include "bounds/skeleton.hpp"
#include "kernels/aligned_vector.hpp"

namespace provenn {

/// The rigorous check of multipliers that an LP or a gradient method proposes, one set in each
/// lane.
///
/// Each unit's argument z equals its row, so adding μ · (row - z) to an objective changes nothing,
/// whatever μ is. The sum falls apart into one term for each input and one, λ · f(z) - μ · z, for
/// each unit, and the least values of these add up to a lower bound. Slopes and split multipliers
/// (α and β in Wang et al. 2021) are both ways of choosing μ.
class Lagrangian {
 public:
  /// Clears the objectives and multipliers.
  void start(const Skeleton& skeleton, std::size_t objectives);
  /// Adds a multiple of a row's quantity to an objective.
  void add(std::size_t objective, double multiplier, const Row& row);
  /// Adds a multiple of an atom, and notes it for the proof. The multiplier must not be negative.
  void add_atom(std::size_t objective, double multiplier, std::uint32_t atom);
  double& multiplier(std::size_t unit, std::size_t objective) {
    return multipliers_[unit * lanes_ + objective];
  }
  /// Call once, when the objectives and multipliers are complete.
  void run();

  /// A lower bound for the points of `box` at which each unit's argument is within `bounds`, both
  /// of which must lie within the skeleton's own; -infinity if there is none. The points are
  /// those of the skeleton's shape, if it has one.
  double bound(std::size_t objective, std::span<const Interval> box,
               std::span<const Interval> bounds) const;

 private:
  friend class Deductions;
  struct AtomUse {
    std::size_t objective;
    double multiplier;
    std::uint32_t atom;
  };

  double coefficient(Variable variable, std::size_t objective) const {
    return coefficients_[variable * lanes_ + objective];
  }

  const Skeleton* skeleton_ = nullptr;
  std::size_t lanes_ = 0;
  kernels::AlignedVector<double> coefficients_;
  kernels::AlignedVector<double> multipliers_;
  std::vector<double> constants_;
  std::vector<double> errors_;
  std::vector<AtomUse> atoms_;
  mutable ShapeInBox shape_;
};

}  // namespace provenn
