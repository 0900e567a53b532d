#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "attack/skeleton_objective.hpp"
#include "search/problem.hpp"

namespace provenn {

/// What input splitting does for the free inputs that are integers, or are in a choice. Boxes and
/// points are over the free inputs. It is for one thread.
class IntegerInputs {
 public:
  explicit IntegerInputs(const Problem& problem);

  bool contains(Variable input) const { return problem_.is_discrete(problem_.free[input]); }
  /// The gap between two of the input's values in a box that is nearest to `at`: the last value
  /// below and the first above. Nothing if the box leaves it only one.
  std::optional<Interval> gap(Variable input, const Box& box, double at) const;
  /// Whether the input is in a choice with others.
  bool is_in_group(Variable input) const {
    return columns_[input].choice != nullptr && columns_[input].choice->inputs.size() > 1;
  }
  /// For such an input, the number of its group's rows in a box.
  double count_rows(Variable input, const Box& box) const;
  /// Whether the box lets one of these inputs take more than one value.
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
  struct Column {
    const RegionShape::Choice* choice = nullptr;
    std::uint32_t place = 0;
  };

  std::vector<Variable> inputs_;  // Those that are integers.
  std::vector<Column> columns_;   // For each free input.
  SkeletonObjective objective_;
  std::vector<double> points_;  // A row of lanes for each free input.
  std::vector<double> errors_;
};

}  // namespace provenn
