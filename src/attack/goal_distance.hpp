#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bounds/goal.hpp"

namespace provenn {

/// The quantitative semantics of a goal, for a batch of points. An atom's distance is its sum,
/// which is not positive where it holds; a conjunction takes the greatest distance of its members,
/// and a disjunction the least.
///
/// Sums and weights have a row for each of the goal's atoms: `atom * lanes + lane`.
class GoalDistance {
 public:
  explicit GoalDistance(const Goal& goal) : goal_(goal) {}

  /// Returns each lane's distance. It reads only the sums of open atoms. `open` must outlive the
  /// calls of `blame` that follow.
  std::span<const double> measure(const Goal::Open& open, std::span<const double> sums,
                                  std::size_t lanes);
  /// Returns the weight of each atom's gradient in the direction that lowers the distances last
  /// measured. The targets are those of `Objective::differentiate`.
  std::span<const double> blame(std::span<const std::uint64_t> targets);

 private:
  void measure_part(std::size_t part, std::span<const double> sums);
  void blame_part(std::size_t part, std::size_t lane, double weight, std::uint64_t target);

  const Goal& goal_;
  const Goal::Open* open_ = nullptr;
  std::size_t lanes_ = 0;
  std::vector<double> distances_;  // A row of lanes for each part.
  std::vector<double> weights_;
};

}  // namespace provenn
