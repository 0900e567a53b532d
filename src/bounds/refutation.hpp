#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bounds/crown.hpp"
#include "bounds/goal.hpp"
#include "bounds/skeleton.hpp"
#include "solvers/dual_simplex.hpp"

namespace provenn {

/// What the bounds say of the open conjunction that is furthest from being refuted. All of it only
/// guides the search.
struct Weakest {
  double bound = infinity;    ///< It would be refuted if this were positive.
  double rounding = 0;        ///< How much of the bound is lost to rounding.
  std::vector<double> point;  ///< Where the linear bounds leave most room for a counterexample.
  std::vector<double> coefficients;  ///< Of each variable, in the back-substitution.
  bool is_partial = false;           ///< The conjunction is only part of a case of the formula.
};

/// Tries to show, from linear bounds on the atoms, that a goal is false all over a skeleton's box.
/// It walks the formula as it stands: each case of a disjunction is examined together with the
/// atoms that must hold around it, so the work is linear in the formula.
class Refuter {
 public:
  explicit Refuter(const Goal& goal) : goal_(goal), lane_of_(goal.atoms().size()) {}

  /// Returns true if the goal is refuted. Otherwise closes the parts that are, and sets `box` to a
  /// part of the skeleton's box that has all the counterexamples. `atoms` lists the open ones.
  bool refute(const Skeleton& skeleton, std::span<const std::uint32_t> atoms, Goal::Open& open,
              Box& box);
  const Weakest& weakest() const { return weakest_; }

 private:
  bool may_hold(std::size_t part, std::size_t depth, Goal::Open& open);
  bool some_case_may_hold(std::size_t disjunction, std::size_t depth, Goal::Open& open);
  void gather(std::size_t part, const Goal::Open& open);
  bool conjunction_may_hold(Box& box, bool is_leaf);
  bool clip_by(const Crown& crown, std::size_t lane, Box& box);
  bool combine(Box& box);
  void record(const Crown& crown, std::size_t lane, const Box& box);

  const Goal& goal_;
  const Skeleton* skeleton_ = nullptr;
  std::vector<std::uint32_t> lane_of_;
  Crown atom_bounds_;
  Crown combined_bound_;
  DualSimplex simplex_;
  Weakest weakest_;

  // Stacks along the path from the root of the formula.
  std::vector<std::uint32_t> conjunction_;
  std::vector<std::uint32_t> disjunctions_;
  std::vector<Box> boxes_;

  std::vector<double> slopes_;
  std::vector<double> multipliers_;
  Box columns_;
};

}  // namespace provenn
