#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/crown.hpp"
#include "bounds/deductions.hpp"
#include "bounds/goal.hpp"
#include "bounds/skeleton.hpp"
#include "solvers/dual_simplex.hpp"

namespace provenn {

/// Describes the conjunction of atoms that decides how far the goal is from being refuted: that of
/// a disjunction's least bound, and a conjunction's greatest. It only guides the search.
struct Weakest {
  double bound = infinity;    ///< The conjunction would be refuted if this were positive.
  double rounding = 0;        ///< How much of the bound is lost to rounding.
  std::vector<double> point;  ///< Where the linear bounds leave most room for a counterexample.
  std::vector<double> coefficients;  ///< Each variable's, in the back-substitution.
  /// If other disjunctions stand beside one that led here, the conjunction is only part of a case.
  /// Then this is that disjunction, and else 0.
  std::uint32_t disjunction = 0;
};

/// Tries to show, from linear bounds on the atoms, that a goal is false all over a skeleton's box.
/// It walks the formula as it stands: each case of a disjunction is examined together with the
/// atoms that must hold around it, so the work is linear in the formula.
///
/// An atom can hold only where its linear lower bound is at most zero. So a conjunction's points
/// lie in the box that all its atoms have clipped, and a disjunction's in the hull of its cases'
/// boxes.
class Refuter {
 public:
  Refuter(const Goal& goal, Context& context, Deductions& deductions)
      : goal_(goal), context_(context), deductions_(deductions), lane_of_(goal.atoms().size()) {}

  /// Returns true if the goal is refuted. Otherwise closes the parts that are, and sets `box` to a
  /// part of the skeleton's box that has all the counterexamples. `atoms` lists the open ones.
  bool refute(const Skeleton& skeleton, std::span<const std::uint32_t> atoms, Goal::Open& open,
              Box& box);
  const Weakest& weakest() const { return frames_.front().weakest; }

 private:
  struct Frame {
    Box box;
    Weakest weakest;
  };

  bool may_hold(std::size_t part, std::size_t depth, Goal::Open& open);
  bool some_case_may_hold(std::size_t disjunction, std::size_t depth, Goal::Open& open);
  bool conjunction_may_hold(Frame& frame, bool is_leaf);
  bool clip_by(const Crown& crown, std::size_t lane, Box& box);
  bool combine(Frame& frame);
  void solve_within(const RegionShape& shape, const Box& box);
  void record(const Crown& crown, std::size_t lane, Frame& frame);

  const Goal& goal_;
  Context& context_;
  Deductions& deductions_;
  const Skeleton* skeleton_ = nullptr;
  std::vector<std::uint32_t> lane_of_;
  Crown atom_bounds_;
  Crown combined_bound_;
  DualSimplex simplex_;
  ShapeInBox shape_;

  // Stacks along the path from the root of the formula.
  std::vector<std::uint32_t> conjunction_;
  std::vector<std::uint32_t> disjunctions_;
  std::vector<Frame> frames_;

  std::vector<double> slopes_;
  std::vector<double> multipliers_;
  Box columns_;
};

}  // namespace provenn
