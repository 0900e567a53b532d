#include "systems/polytope/reach_polytope.hpp"

#include <algorithm>

namespace provenn::systems::polytopes {

ReachPolytope ReachPolytope::around(Image& image, std::vector<Slab> facets, std::size_t step,
                                    AbstractState::Pattern fixed) {
  std::ranges::copy(image.frame(), std::back_inserter(facets));
  return {step, std::move(fixed), {image.box(), std::move(facets)}, image.frame(), image.centre()};
}

// The frame's slabs stay last. An empty slab says that there are no states, so any set will do.
void ReachPolytope::cut_to_slice(const Slab& slab) {
  if (slab.range.empty()) return;
  slice = slab;
  polytope.slabs.insert(polytope.slabs.begin(), slab);
}

// A point x is Σ (axis · x) · axis plus a residual. Each axis · x lies in the frame's range, and
// becomes a symbol; the residual and all rounding go into the error.
AbstractState ReachPolytope::enclosure() const {
  AbstractState state{.fixed = fixed, .bounds = {.symbols = frame.size()}};
  const Box rests = residual(frame, polytope.box);
  for (std::size_t i = 0; i < rests.size(); ++i) {
    AffineForm row{.range = polytope.box[i]};
    Interval rest = rests[i];
    for (const auto& [normal, range] : frame) {
      const Interval along = Interval::point(normal[i]);
      const Interval weight = along * Interval::point(range.radius());
      row.weights.push_back(weight.middle());
      rest = rest + along * Interval::point(range.middle()) + Interval::ball(0, weight.radius());
    }
    row.constant = rest.middle();
    row.error = rest.radius();
    state.bounds.rows.push_back(std::move(row));
  }
  return state;
}

}  // namespace provenn::systems::polytopes
