#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace provenn {

/// The function that an attack minimises: the distance of a point from being a counterexample,
/// which is not positive at a likely one. It is a heuristic's guess, and decides nothing.
///
/// Points come in batches, one in each *lane*. Coordinate j of a lane's point is at
/// `j * lanes + lane`, and gradients have the same layout.
class Objective {
 public:
  virtual ~Objective() = default;

  /// Returns each lane's distance, valid until the next call. An objective may move a point within
  /// the box first, to meet a constraint that the box does not express.
  virtual std::span<const double> evaluate(std::span<double> points, std::size_t lanes) = 0;

  /// Returns the gradients at the points last evaluated, valid until the next call. A lane whose
  /// target is not zero keeps to the case of each disjunction that this number picks, and any other
  /// lane follows the nearest case.
  virtual std::span<const double> differentiate(std::span<const std::uint64_t> targets) = 0;

  /// An objective that judges its points itself ends the descent by returning true.
  virtual bool is_finished() const { return false; }
};

}  // namespace provenn
