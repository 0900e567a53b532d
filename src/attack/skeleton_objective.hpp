#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>

#include "attack/forward_pass.hpp"
#include "attack/goal_distance.hpp"
#include "attack/objective.hpp"

namespace provenn {

/// The distance from a goal whose atoms are a skeleton's. Each atom is lowered by twice its error,
/// so that rounding hides no counterexample.
class SkeletonObjective final : public Objective {
 public:
  explicit SkeletonObjective(const Goal& goal) : distance_(goal) {}

  /// `atoms` lists the open ones. The arguments must outlive the evaluations that follow.
  void aim(const Skeleton& skeleton, const Goal::Open& open, std::span<const std::uint32_t> atoms) {
    skeleton_ = &skeleton;
    open_ = &open;
    atoms_ = atoms;
  }

  std::span<const double> evaluate(std::span<double> points, std::size_t lanes) override {
    assert(skeleton_ != nullptr && points.size() == skeleton_->inputs() * lanes);
    pass_.start(*skeleton_, skeleton_->all_weights(), lanes);
    std::ranges::copy(points, pass_.inputs().begin());
    pass_.run();
    return distance_.measure(*open_, pass_.sum_atoms(atoms_, 2), lanes);
  }

  std::span<const double> differentiate(std::span<const std::uint64_t> targets) override {
    return pass_.differentiate(atoms_, distance_.blame(targets)).first(pass_.inputs().size());
  }

 private:
  ForwardPass<double> pass_;
  GoalDistance distance_;
  const Skeleton* skeleton_ = nullptr;
  const Goal::Open* open_ = nullptr;
  std::span<const std::uint32_t> atoms_;
};

}  // namespace provenn
