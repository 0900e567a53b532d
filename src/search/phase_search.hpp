#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "bounds/triangle_lp.hpp"
#include "search/falsifier.hpp"
#include "search/problem.hpp"

namespace provenn {

/// A subproblem that is given by narrower bounds on the units of a skeleton.
struct PhaseCase {
  std::vector<Interval> bounds;
  Goal::Open open;
  double share = 1;  ///< How much of the search's progress the case stands for.
  RecordId record = 0;

  /// Makes this case the whole of a skeleton.
  void reset(const Skeleton& skeleton, const Goal::Open& open_parts);
};

/// Depth-first branch and bound on the phases of ReLUs, on one thread, with a `TriangleLp` at each
/// node (Ehlers 2017). It suits skeletons of up to a few hundred ReLUs. The two phases of a ReLU,
/// the two sides of a staircase's jump, and the two halves of a disjunction, cover their parent,
/// and a case is closed only by a bound that `Lagrangian` has checked.
class PhaseSearch {
 public:
  struct Outcome {
    double proved = 0;  ///< The shares of the cases that were closed.
    double work = 0;
    std::uint64_t nodes = 0;
    std::vector<PhaseCase> unfinished;
    /// A case whose relaxation is exact at the solution, and yet gives neither a proof nor a
    /// counterexample.
    std::optional<PhaseCase> stalled;

    bool closed() const { return unfinished.empty() && !stalled; }
  };

  PhaseSearch(const Problem& problem, Falsifier& falsifier)
      : problem_(problem), falsifier_(falsifier), deductions_(problem.deductions()) {}

  /// Searches a case on a part of the skeleton's box, until it stalls or has done `work`.
  const Outcome& search(const Skeleton& skeleton, std::span<const Interval> box,
                        const PhaseCase& start, double work);
  /// The last search as a record of the proof, which leaves each open case to that case's own.
  Deductions& deductions() { return deductions_; }

 private:
  struct Node {
    TriangleLp lp;
    Goal::Open open;
    double share = 1;
  };

  PhaseCase postpone(const Node& node) {
    return {node.lp.bounds(), node.open, node.share, deductions_.postpone()};
  }
  void explore(std::size_t depth);
  void split_unit(std::size_t unit, TriangleLp& first, TriangleLp& second);
  bool refute(Node& node);
  double distance(const Node& node, std::size_t part) const;
  std::optional<std::size_t> choose_disjunction(const Node& node) const;
  static std::optional<std::size_t> choose_unit(const TriangleLp& lp);

  const Problem& problem_;
  Falsifier& falsifier_;
  Deductions deductions_;
  const Skeleton* skeleton_ = nullptr;
  std::span<const Interval> box_;
  double most_work_ = 0;
  Outcome outcome_;
  std::deque<Node> nodes_;
  Lagrangian check_;
  std::vector<std::uint32_t> atoms_;
  std::vector<std::uint32_t> forced_;
  std::vector<std::uint32_t> disjunctions_;
  std::vector<double> point_;
};

}  // namespace provenn
