#include "model/robustness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/evaluate.hpp"
#include "provenn/error.hpp"

namespace provenn {

std::size_t Robustness::find_class(const Graph& graph) const {
  const std::size_t classes = graph.outputs.size();
  if (classes < 2) {
    throw InputError("the network has one output, so it has no classes; give --condition instead");
  }
  for (const auto& [name, index] : {std::pair{"label", label}, {"rival", rival}}) {
    if (index < classes) continue;
    throw InputError(
        fmt::format("the {} is {}, but the classes are 0 to {}", name, *index, classes - 1));
  }
  const std::vector<double> values = evaluate(graph, std::span(point));
  const auto score = [&](Value output) { return lowest_wins ? -values[output] : values[output]; };
  const std::size_t found =
      label.value_or(std::ranges::max_element(graph.outputs, {}, score) - graph.outputs.begin());
  if (rival == found) {
    throw InputError(fmt::format("the rival {} is the point's own class", found));
  }
  return found;
}

Formula Robustness::class_changes(const Graph& graph) const {
  const Values& outputs = graph.outputs;
  const std::size_t kept = find_class(graph);
  const int sign = lowest_wins ? -1 : 1;
  std::vector<Formula> cases;
  for (std::size_t other = 0; other < outputs.size(); ++other) {
    if (other == kept || rival.value_or(other) != other) continue;
    cases.push_back(Formula::of({{{outputs[kept], sign}, {outputs[other], -sign}}, 0}));
  }
  return Formula::any(std::move(cases));
}

std::vector<Interval> Robustness::domain() const {
  const std::size_t size = point.size();
  const auto end = [&](const std::vector<double>& ends, std::size_t i, double none) {
    if (ends.size() > 1 && ends.size() != size) {
      throw InputError(fmt::format("the domain has {} ranges, but the network has {} inputs",
                                   ends.size(), size));
    }
    return ends.empty() ? none : ends[std::min(i, ends.size() - 1)];
  };
  std::vector<Interval> box;
  for (std::size_t i = 0; i < size; ++i) {
    box.push_back({end(lower, i, -infinity), end(upper, i, infinity)});
    if (box[i].contains(point[i])) continue;
    throw InputError(fmt::format("input {} of the point is {}, outside its domain {}:{}", i,
                                 point[i], box[i].lower, box[i].upper));
  }
  return box;
}

Formula Robustness::in_domain(const Graph& graph) const {
  const std::vector<Interval> box = domain();
  std::vector<Formula> ends;
  for (std::size_t i = 0; i < box.size(); ++i) {
    const Value input = graph.inputs()[i];
    if (std::isfinite(box[i].lower)) ends.push_back(Formula::of({{{input, -1}}, box[i].lower}));
    if (std::isfinite(box[i].upper)) ends.push_back(Formula::of({{{input, 1}}, -box[i].upper}));
  }
  return Formula::all(std::move(ends));
}

Formula near(Value input, const Rational& centre, const Rational& radius) {
  return Formula::all({Formula::of({{{input, -1}}, centre - radius}),
                       Formula::of({{{input, 1}}, -centre - radius})});
}

Formula within_cube(const Formula& formula, const Graph& graph, const std::vector<double>& point,
                    const Rational& radius) {
  std::vector<Formula> parts{formula};
  for (std::size_t i = 0; i < point.size(); ++i)
    parts.push_back(near(graph.inputs()[i], point[i], radius));
  return Formula::all(std::move(parts));
}

Formula input_part(const Formula& formula, const Graph& graph) {
  const auto is_input = [&](const Term& term) {
    return std::ranges::binary_search(graph.inputs(), term.value);
  };
  return replace_atoms(formula, [&](const Atom& atom) {
    return std::ranges::all_of(atom.terms, is_input) ? Formula::of(atom) : Formula::constant(true);
  });
}

Formula passes(const Formula& formula, Value value, double bound, int side) {
  return Formula::all({formula, Formula::of({{{value, -side}}, side * bound, true})});
}

}  // namespace provenn
