#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/system/slab.hpp"
#include "systems/domains/abstract_state.hpp"

namespace provenn::systems {

/// The states that have some fixed coordinates, and lie in one slab for each other coordinate.
struct Parallelotope {
  /// The normal is 1 at the side's own coordinate, its pivot, and is otherwise 0 but at the pivots
  /// of earlier sides. This triangular shape is why the coordinates follow exactly from one value
  /// for each side, with no inverse matrix and no rounding.
  struct Side : Slab {
    std::size_t pivot = 0;

    /// Whether the side bounds its own coordinate alone.
    bool is_upright() const;
    /// Encloses normal · x on a set.
    Interval range_on(const Zonotope& set) const;
  };

  AbstractState::Pattern fixed{};
  std::vector<Side> sides{};

  static Parallelotope of(AbstractState::Pattern fixed, std::span<const Interval> box);
  /// Has sides that follow the correlations of some samples, and are still empty. `deviations` has
  /// for each coordinate the samples' differences from their mean. `scales` make the coordinates
  /// comparable, and those marked `upright` get upright sides.
  static Parallelotope fitted(AbstractState::Pattern fixed, std::vector<Vector> deviations,
                              std::span<const double> scales, const std::vector<bool>& upright);

  /// True only if all of the abstract state is inside.
  bool covers(const AbstractState& state) const;
  /// Contains the parallelotope.
  AbstractState enclosure() const;
};

/// A union, as the sets that proofs name are.
using Parallelotopes = std::vector<Parallelotope>;

/// A proof is free to choose its sets, so it chooses numbers that people can read. This moves the
/// ends of a range outward, by up to a hundredth of its width.
Interval rounded_outward(Interval range);

}  // namespace provenn::systems
