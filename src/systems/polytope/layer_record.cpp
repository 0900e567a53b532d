#include "systems/polytope/layer_record.hpp"

#include <algorithm>

namespace provenn::systems::polytopes {
namespace {

// The frame comes first, with the box's sides for the coordinates that it leaves out.
NamedSet named_set_of(const ReachPolytope& set) {
  NamedSet named{.step = set.step.value_or(0), .fixed = set.fixed};
  const auto& [box, slabs] = set.polytope;
  const auto add = [&](Vector normal, Interval range) {
    normal.resize(box.size());
    named.slabs.push_back({std::move(normal), range});
  };
  for (const auto& [normal, range] : set.frame) add(normal, range);
  for (const bool is_framed : {false, true}) {
    for (std::size_t i = 0; i < box.size(); ++i) {
      const auto has_it = [&](const Slab& axis) { return axis.normal[i] != 0; };
      if (!set.fixed[i] && is_framed == std::ranges::any_of(set.frame, has_it)) {
        add(unit_vector(box.size(), i), box[i]);
      }
    }
  }
  for (std::size_t i = 0; i + set.frame.size() < slabs.size(); ++i)
    add(slabs[i].normal, slabs[i].range);
  return named;
}

}  // namespace

void make_room(ReachPolytope& set) {
  Box& box = set.polytope.box;
  double size = 1e-30;
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (!set.fixed[i]) size = std::max(size, box[i].magnitude());
  }
  const Interval room = Interval::ball(0, 1e-8 * size);
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (!set.fixed[i]) box[i] = box[i] + room;
  }
  for (Slab& slab : set.polytope.slabs) slab.range = slab.range + room;
  for (Slab& axis : set.frame) axis.range = axis.range + room;
}

LayerRecord::LayerRecord(Layers& layers, const ReachPolytope& origin)
    : layers_(layers), numbers_{{&origin, 0}} {
  layers.polytopes.assign(1, {});
}

void LayerRecord::add(const std::vector<const ReachPolytope*>& parents, const ReachPolytope& set,
                      const Vector& axis, double border) {
  const auto [entry, is_new] = numbers_.try_emplace(&set, layers_.polytopes.size());
  if (is_new) layers_.polytopes.push_back({named_set_of(set)});
  for (const ReachPolytope* parent : parents) {
    of(*parent).axis = axis;
    of(*parent).slices.push_back({entry->second, border});
  }
}

}  // namespace provenn::systems::polytopes
