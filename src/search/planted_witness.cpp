#include "search/planted_witness.hpp"

#include <algorithm>
#include <utility>

#include "model/cone.hpp"
#include "model/evaluate.hpp"

namespace provenn {

PlantedWitness::PlantedWitness(const Graph& graph, std::vector<Rational> inputs, Context& context)
    : graph_(graph), inputs_(std::move(inputs)) {
  for (const auto& value : evaluate(graph, inputs_, context)) values_.push_back(value.value());
}

bool PlantedWitness::meets(const Goal& goal, const Goal::Open& open, std::size_t part) const {
  if (open[part] == 0) return false;
  const Goal::Part& what = goal.parts()[part];
  if (what.kind == Formula::Kind::atom) {
    const Atom& atom = goal.atoms()[what.atom];
    Rational sum = atom.constant;
    for (const auto& [value, coefficient] : atom.terms) sum += coefficient * values_[value];
    return atom.strict ? sum < 0 : sum <= 0;
  }
  const bool all = what.kind == Formula::Kind::all;
  for (std::size_t child = part + 1; child < what.end; child = goal.parts()[child].end) {
    if (meets(goal, open, child) != all) return !all;
  }
  return all;
}

bool PlantedWitness::is_within(const Unit& unit, Interval bounds) const {
  // The squares of regrouped products are not in the graph.
  if (unit.origin >= values_.size()) return bounds == unit.bounds;
  const Node& node = node_of(graph_, unit.origin);
  if (is_staircase(unit.function)) {
    const Interval levels = unit.function->enclose(bounds);
    return levels.lower <= values_[unit.origin] && values_[unit.origin] <= levels.upper;
  }
  // The argument of a product's unit is no value of the graph, so no split of it is followed.
  if (!is_extremum(node.operation)) return bounds == unit.bounds;
  const Value i = unit.origin - node.first;
  const Interval argument = Interval::around(values_[node.left[i]] - values_[node.right[i]]);
  return bounds.lower <= argument.lower && argument.upper <= bounds.upper;
}

}  // namespace provenn
