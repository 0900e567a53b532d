#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "systems/polytope/methods.hpp"
#include "systems/polytope/reach_polytope.hpp"

namespace provenn::systems::polytopes {

/// Moves every side of a set outward, by much more than rounding.
void make_room(ReachPolytope& set);

/// Records for a proof into which sets the runs from each set go next.
class LayerRecord {
 public:
  /// Empties the layers.
  LayerRecord(Layers& layers, const ReachPolytope& origin);

  Layers::Polytope& of(const ReachPolytope& set) { return layers_.polytopes[numbers_.at(&set)]; }
  /// The parents' next states go into the set, as far as the border along the axis.
  void add(const std::vector<const ReachPolytope*>& parents, const ReachPolytope& set,
           const Vector& axis, double border);

 private:
  Layers& layers_;
  std::map<const ReachPolytope*, std::size_t> numbers_;
};

}  // namespace provenn::systems::polytopes
