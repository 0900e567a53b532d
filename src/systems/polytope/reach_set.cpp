#include "systems/polytope/reach_set.hpp"

#include <algorithm>

namespace provenn::systems::polytopes {

ReachSet ReachSet::around(Image& image, std::vector<Slab> facets, std::size_t step,
                          Cell::Pattern fixed) {
  std::ranges::copy(image.frame(), std::back_inserter(facets));
  return {step, std::move(fixed), {image.box(), std::move(facets)}, image.frame(), image.centre()};
}

Cell ReachSet::cell() const {
  Cell cell{.fixed = fixed, .bounds = {.symbols = frame.size()}};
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
    row.centre = rest.middle();
    row.noise = rest.radius();
    cell.bounds.rows.push_back(std::move(row));
  }
  return cell;
}

Box choice_box(const Transition& transition, std::size_t state_size) {
  const Values& inputs = transition.graph->inputs();
  Box box(inputs.size() - state_size, Interval::whole());
  const auto apply_end = [&](const Atom& end) {
    const auto& [input, coefficient] = end.terms.front();
    Interval& range = box[std::ranges::lower_bound(inputs, input) - inputs.begin() - state_size];
    const Rational limit = -end.constant / coefficient;
    range = intersect(range, coefficient > 0 ? Interval{-infinity, round_up(limit)}
                                             : Interval{round_down(limit), infinity});
  };
  if (transition.choices.kind() == Formula::Kind::atom) apply_end(transition.choices.atom());
  for (const Formula& end : transition.choices.children()) apply_end(end.atom());
  return box;
}

}  // namespace provenn::systems::polytopes
