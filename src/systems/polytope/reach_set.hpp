#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "systems/polytope/image.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems::polytopes {

/// A polytope of states at one step, with a coordinate for each of `Stepper::slots`.
struct ReachSet {
  /// None for the origin: the set of no coordinates from which the start stage leads to step 0.
  std::optional<std::size_t> step{};
  Cell::Pattern fixed{};
  Polytope polytope{};
  Frame frame{};  ///< It contains the polytope.
  Vector centre{};
  /// The sets of the step before whose images it was made from.
  std::vector<const ReachSet*> parents{};

  /// The part of an image's box and frame that lies behind the facets. It must not be empty.
  static ReachSet around(Image& image, std::vector<Slab> facets, std::size_t step,
                         Cell::Pattern fixed);

  std::size_t next_step() const { return step ? *step + 1 : 0; }
  /// A superset, as the stepper wants it.
  Cell cell() const;
};

/// The ranges of a transition's choices, which are the inputs of its graph after the state's.
Box choice_box(const Transition& transition, std::size_t state_size);

}  // namespace provenn::systems::polytopes
