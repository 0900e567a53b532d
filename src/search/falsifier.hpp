#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "attack/pgd.hpp"
#include "attack/skeleton_objective.hpp"
#include "search/problem.hpp"

namespace provenn {

/// One thread's search for counterexamples. Whatever looks like one is improved by gradient descent
/// and replayed, and goes to the findings if the replay confirms it.
class Falsifier {
 public:
  Falsifier(const Problem& problem, std::uint64_t seed);

  /// Runs gradient descent from random starts, or from a point. Returns the work it took.
  double attack(const Case& part, Pgd::Effort effort, std::span<const double> from = {});
  /// Spends a share of a search's work on attacks, in turn from random starts and from the point
  /// last suggested.
  void attack_in_proportion(double work);
  /// Puts off the first of those attacks until the work for it has been done. Otherwise each thread
  /// would start with one, and hold up a search that has few nodes as yet.
  void earn_first_attack();
  void suggest(std::span<const double> point) { suggested_.assign(point.begin(), point.end()); }
  /// Tries a point that the bounds suggest, and a few between it and the middle of the box. Returns
  /// the least distance to the goal.
  double look_at(const Skeleton& skeleton, const Goal::Open& open,
                 std::span<const std::uint32_t> atoms, std::span<const double> point,
                 std::string_view method);

 private:
  static double work_of(double pass_work, Pgd::Effort effort);
  bool takes_tensors(const Case& part, Pgd::Effort effort) const;
  const Candidate& descend(const Case& part, Pgd::Effort effort, std::span<const double> from);
  void move_into_shape(const Skeleton& skeleton, std::size_t lanes);
  void polish_and_replay(std::string_view method);

  const Problem& problem_;
  SkeletonObjective objective_;
  Pgd pgd_;
  ShapeInBox shape_;
  std::vector<double> points_;
  std::vector<double> suspect_;  // The likely counterexample that is to be replayed.
  std::vector<double> suggested_;
  double credit_;         // The work that attacks may still spend.
  double last_work_ = 0;  // Of the last descent.
  std::uint64_t turns_ = 0;
  std::uint64_t attacks_ = 0;
  std::uint64_t failures_ = 0;
  std::uint64_t to_skip_ = 0;
};

}  // namespace provenn
