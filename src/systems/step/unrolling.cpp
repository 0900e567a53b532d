#include "systems/step/unrolling.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "model/evaluate.hpp"

namespace provenn::systems {

Formula moved(const Formula& formula, const Values& places) {
  return replace_atoms(formula, [&](Atom atom) {
    for (Term& term : atom.terms) term.value = places[term.value];
    return Formula::of(std::move(atom));
  });
}

Formula lies_in(Value value, Interval range) {
  std::vector<Formula> ends;
  if (std::isfinite(range.lower)) ends.push_back(Formula::of({{{value, -1}}, range.lower}));
  if (std::isfinite(range.upper)) ends.push_back(Formula::of({{{value, 1}}, -range.upper}));
  return Formula::all(std::move(ends));
}

Unrolling::Leg Unrolling::append(const Transition& transition, const Values& state) {
  Values arguments = state;
  const Values choices = graph_.add_inputs(transition.graph->inputs().size() - state.size());
  arguments.insert(arguments.end(), choices.begin(), choices.end());
  const Values places = graph_.append(*transition.graph, arguments);
  bounds_.push_back(moved(transition.choices, places));

  Leg leg{moved(transition.guard, places), moved(transition.kept, places), transition.next,
          transition.picks};
  for (Value& value : leg.next) value = places[value];
  for (std::optional<Value>& pick : leg.picks) {
    if (pick) pick = places[*pick];
  }
  return leg;
}

Values Unrolling::add_inputs(std::span<const Interval> box) {
  Values inputs = graph_.add_inputs(box.size());
  for (std::size_t i = 0; i < box.size(); ++i) bounds_.push_back(lies_in(inputs[i], box[i]));
  return inputs;
}

std::vector<Interval> Unrolling::box() const { return box_of(Formula::all(bounds_), graph_, 0); }

Query Unrolling::query(Formula condition) const {
  std::vector<Formula> parts = bounds_;
  parts.push_back(std::move(condition));
  return {std::make_shared<const Graph>(graph_), Formula::all(std::move(parts))};
}

// A pick is nearly always an input or a constant. Only one whose range moves needs the graph.
Run Unrolling::run_at(std::span<const Leg> legs, std::span<const Rational> inputs,
                      Context& context) const {
  std::vector<std::optional<Rational>> exact;
  std::vector<double> nearest;
  const auto value_of = [&](Value value) -> Rational {
    const Node& node =
        *std::prev(std::ranges::upper_bound(graph_.nodes(), value, {}, &Node::first));
    if (node.operation == Operation::constant) return node.coefficients->exact(value - node.first);
    if (node.operation == Operation::input) {
      return inputs[std::ranges::lower_bound(graph_.inputs(), value) - graph_.inputs().begin()];
    }
    if (exact.empty()) {
      exact = evaluate(graph_, inputs, context);
      std::vector<double> rounded(inputs.size());
      std::ranges::transform(inputs, rounded.begin(), round_nearest);
      nearest = evaluate(graph_, std::span<const double>(rounded));
    }
    return exact[value].value_or(std::isfinite(nearest[value]) ? nearest[value] : 0);
  };

  Run run;
  for (const Leg& leg : legs) {
    Run::Picks& picks = &leg == legs.data() ? run.start : run.steps.emplace_back();
    for (const auto& pick : leg.picks) picks.push_back(pick ? value_of(*pick) : Rational());
  }
  return run;
}

}  // namespace provenn::systems
