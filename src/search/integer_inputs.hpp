#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "attack/skeleton_objective.hpp"
#include "search/problem.hpp"

namespace provenn {

/// What input splitting does for the free inputs that must be integers. Boxes and points are over
/// the free inputs. It is for one thread.
class IntegerInputs {
 public:
  explicit IntegerInputs(const Problem& problem);

  bool contains(Variable input) const {
    return problem_.query.must_be_integer(problem_.free[input]);
  }
  /// Whether the box lets some integer input take more than one value.
  bool can_vary(const Box& box) const;
  /// Moves the ends of integer inputs to the nearest integers inside. Returns false if some input
  /// is left with no value.
  bool round_inwards(Box& box) const;

  /// Rounds a point, and replays it if it looks like a counterexample. Returns its distance from
  /// the goal. `atoms` lists the open ones.
  double try_nearest(const Skeleton& skeleton, const Goal::Open& open,
                     std::span<const std::uint32_t> atoms, std::span<const double> point);
  /// If the box has only a few points, evaluates them all. Returns true if that proves that none is
  /// a counterexample. The box must be rounded, and lie in the skeleton's.
  bool refute_each_point(const Skeleton& skeleton, const Goal::Open& open,
                         std::span<const std::uint32_t> atoms, const Box& box, double& work);

 private:
  std::size_t list_points(const Box& box);
  double largest_error(const Skeleton& skeleton, std::span<const std::uint32_t> atoms);
  double try_best(const Skeleton& skeleton, const Goal::Open& open,
                  std::span<const std::uint32_t> atoms, std::size_t lanes);

  const Problem& problem_;
  std::vector<Variable> inputs_;
  SkeletonObjective objective_;
  std::vector<double> points_;  // A row of lanes for each free input.
  std::vector<double> errors_;
};

/// The least integer above the integer `last`, or `last` itself where doubles are too sparse to
/// hold that. Either way, the ranges up to `last` and from the result on leave no integer out.
double next_integer(double last);

}  // namespace provenn
