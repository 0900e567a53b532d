#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "bounds/lagrangian.hpp"
#include "search/hunter.hpp"
#include "search/problem.hpp"
#include "solvers/dual_simplex.hpp"

namespace provenn {

/// A subproblem that is given by narrower bounds on the units of a skeleton.
struct PhaseCase {
  std::vector<Interval> bounds;
  Goal::Open open;
  double share = 1;

  /// Makes it the whole of a skeleton.
  void reset(const Skeleton& skeleton, const Goal::Open& open_parts);
};

/// Depth-first branch and bound on the phases of ReLUs, with the triangle relaxation (Ehlers 2017)
/// solved as an LP at each node. It suits skeletons of up to a few hundred ReLUs and nothing else.
/// A child goes on from its parent's tableau, and a row is added only once a solution breaks it.
class TriangleLp {
 public:
  struct Outcome {
    double proved = 0;  ///< The shares of the cases that were closed.
    double work = 0;
    std::uint64_t nodes = 0;
    std::vector<PhaseCase> unfinished;
    /// Cases whose relaxation is exact and yet gives neither a proof nor a counterexample.
    std::vector<PhaseCase> stalled;
  };

  TriangleLp(const Problem& problem, Hunter& hunter) : problem_(problem), hunter_(hunter) {}

  static bool suits(const Skeleton& skeleton);
  /// Searches a case on a part of the skeleton's box, until it stalls or has done `work`.
  const Outcome& search(const Skeleton& skeleton, std::span<const Interval> box,
                        const PhaseCase& start, double work);

 private:
  // The LP minimises the greatest of the atoms that must hold. Its columns are the skeleton's
  // variables and then that greatest value.
  struct Node {
    PhaseCase part;
    DualSimplex lp;
    std::vector<std::uint32_t> floor_rows;  // Of each unit: output >= argument.
    std::vector<std::uint32_t> chord_rows;
    std::vector<std::uint32_t> atom_rows;
    std::uint32_t rows = 0;
  };

  void explore(std::size_t depth);
  bool refute(Node& node);
  bool add_broken_rows(Node& node);
  bool check_multipliers(const Node& node);
  void add_floor(Node& node, std::size_t unit, const Row& row);
  std::uint32_t add_row(Node& node, const Row& row, double factor, std::size_t own, Interval range);
  void set_phase(Node& node, std::size_t unit, bool on);
  double value_of(const Node& node, const Row& row) const;
  double distance(const Node& node, std::size_t part) const;
  std::optional<std::size_t> choose_disjunction(const Node& node) const;
  std::optional<std::size_t> choose_unit(const Node& node) const;

  const Problem& problem_;
  Hunter& hunter_;
  const Skeleton* skeleton_ = nullptr;
  std::span<const Interval> box_;
  double most_work_ = 0;
  Outcome outcome_;
  std::deque<Node> nodes_;
  Lagrangian lagrangian_;
  std::vector<std::uint32_t> atoms_;
  std::vector<std::uint32_t> forced_;
  std::vector<std::uint32_t> disjunctions_;
  std::vector<double> arguments_;  // Of the units, at the LP's solution.
  std::vector<double> numbers_;
  Box columns_;
};

}  // namespace provenn
