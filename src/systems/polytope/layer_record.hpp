#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "systems/polytope/methods.hpp"
#include "systems/polytope/reach_set.hpp"

namespace provenn::systems::polytopes {

/// Moves every side of a set outward, by much more than rounding.
void make_room(ReachSet& set);

/// Notes down for a proof which sets take the runs of which.
class LayerRecord {
 public:
  /// Empties the layers.
  LayerRecord(Layers& layers, const ReachSet& origin);

  Layers::Polytope& of(const ReachSet& set) { return layers_.polytopes[numbers_.at(&set)]; }
  /// The set takes the parents' next states, up to the border along the axis.
  void add(const std::vector<const ReachSet*>& parents, const ReachSet& set, const Vector& axis,
           double border);

 private:
  Layers& layers_;
  std::map<const ReachSet*, std::size_t> numbers_;
};

}  // namespace provenn::systems::polytopes
