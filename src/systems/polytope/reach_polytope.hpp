#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "systems/domains/image.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems::polytopes {

/// A polytope of states at one step, with a coordinate for each of `Stepper::slots`.
struct ReachPolytope {
  /// None for the origin: the set of no coordinates from which the start stage leads to step 0.
  std::optional<std::size_t> step{};
  AbstractState::Pattern fixed{};
  Polytope polytope{};
  Frame frame{};  ///< It contains the polytope.
  Vector centre{};
  /// The sets of the step before whose images it was made from.
  std::vector<const ReachPolytope*> parents{};
  /// If it is a slice, its extent along the direction that the system remembers longest. Like
  /// the frame, it contains the whole polytope: the set also stands for others that lie in that.
  std::optional<Slab> slice{};

  /// The part of an image's box and frame that lies behind the facets. It must not be empty.
  static ReachPolytope around(Image& image, std::vector<Slab> facets, std::size_t step,
                              AbstractState::Pattern fixed);

  /// Sets `slice`, and makes it a facet. The slab must contain the states that the set was made of.
  void cut_to_slice(const Slab& slab);

  std::size_t next_step() const { return step ? *step + 1 : 0; }
  /// Contains the polytope, in the form that the stepper takes.
  AbstractState enclosure() const;
};

}  // namespace provenn::systems::polytopes
