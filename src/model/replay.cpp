#include "model/replay.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "model/float32.hpp"

namespace provenn {
namespace {

enum class Truth : std::uint8_t { no, maybe, yes };

Truth truth_of(bool holds) { return holds ? Truth::yes : Truth::no; }

template <typename Judge>
Truth judge_formula(const Formula& formula, const Judge& judge_atom) {
  if (formula.kind() == Formula::Kind::atom) return judge_atom(formula.atom());
  const bool all = formula.kind() == Formula::Kind::all;
  Truth truth = truth_of(all);
  for (const Formula& child : formula.children()) {
    const Truth next = judge_formula(child, judge_atom);
    truth = all ? std::min(truth, next) : std::max(truth, next);
    if (truth == truth_of(!all)) break;
  }
  return truth;
}

bool meets(const Atom& atom, const Rational& sum) { return atom.strict ? sum < 0 : sum <= 0; }

using ExactValues = std::vector<std::optional<Rational>>;

// Judges an atom from exact values where there are any, and from enclosures elsewhere.
Truth judge_atom(const Atom& atom, const ExactValues& exact, const std::vector<Interval>& ranges) {
  Rational least = atom.constant;
  Rational most = atom.constant;
  for (const auto& [value, coefficient] : atom.terms) {
    if (const auto& known = exact[value]) {
      least += coefficient * *known;
      most += coefficient * *known;
      continue;
    }
    const Interval range = ranges[value];
    if (!range.finite()) return Truth::maybe;
    least += coefficient * (coefficient > 0 ? range.lower : range.upper);
    most += coefficient * (coefficient > 0 ? range.upper : range.lower);
  }
  if (meets(atom, most)) return Truth::yes;
  return meets(atom, least) ? Truth::maybe : Truth::no;
}

template <typename Float>
void replay_rounded(const Query& query, const ExactValues& exact_inputs,
                    const std::vector<Interval>& ranges, Witness& witness) {
  std::vector<Float> inputs;
  witness.representable = true;
  for (const Rational& input : witness.inputs) {
    inputs.push_back(static_cast<Float>(round_nearest(input)));
    witness.representable &= std::isfinite(inputs.back()) && input == inputs.back();
  }
  const std::vector<Float> values = evaluate(*query.graph, std::span<const Float>(inputs));

  // Another runtime's rounding error is taken to be like ours, or a last digit if ours is less.
  const auto holds_with = [&](double errors) {
    return judge_formula(query.violation, [&](const Atom& atom) {
             Rational sum = atom.constant;
             for (const auto& [value, coefficient] : atom.terms) {
               if (const auto& input = exact_inputs[value]) {
                 sum += coefficient * *input;
                 continue;
               }
               const double computed = values[value];
               const double error = std::abs(computed - ranges[value].middle()) +
                                    std::abs(computed) * std::numeric_limits<Float>::epsilon();
               if (!std::isfinite(errors * error)) return Truth::no;
               sum += coefficient * computed + abs(coefficient) * (errors * error);
             }
             return truth_of(meets(atom, sum));
           }) == Truth::yes;
  };
  witness.survives_rounding = holds_with(0);
  witness.has_margin = witness.survives_rounding && holds_with(8);
}

}  // namespace

std::optional<Witness> replay(const Query& query, std::vector<Rational> inputs, Context& context) {
  if (query.ball && !query.ball->contains(inputs)) return std::nullopt;
  const Graph& graph = *query.graph;
  std::vector<Interval> box;
  ExactValues exact_inputs(graph.value_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    box.push_back(Interval::around(inputs[i]));
    exact_inputs[graph.inputs()[i]] = inputs[i];
  }
  const std::vector<Interval> ranges = evaluate(graph, std::span<const Interval>(box));
  const auto judge = [&](const ExactValues& exact) {
    return judge_formula(query.violation,
                         [&](const Atom& atom) { return judge_atom(atom, exact, ranges); });
  };

  Truth truth = judge(exact_inputs);
  if (truth == Truth::maybe) truth = judge(evaluate(graph, inputs, context));
  if (truth != Truth::yes) return std::nullopt;

  Witness witness{.inputs = std::move(inputs)};
  if (graph.float64) {
    replay_rounded<double>(query, exact_inputs, ranges, witness);
  } else {
    replay_rounded<float>(query, exact_inputs, ranges, witness);
  }
  return witness;
}

std::vector<double> run_in_own_type(const Graph& graph, std::span<const double> inputs,
                                    Runtime runtime) {
  if (graph.float64) return evaluate(graph, inputs, runtime);
  const std::vector<float> rounded(inputs.begin(), inputs.end());
  const std::vector<float> values = evaluate(graph, std::span(rounded), runtime);
  return {values.begin(), values.end()};
}

std::optional<Witness> replay_as_run(const Query& query, Value computed,
                                     std::vector<Rational> inputs) {
  const Graph& graph = *query.graph;
  Witness witness{.representable = true, .survives_rounding = true, .only_as_run = true};
  ExactValues exact_inputs(graph.value_count());
  std::vector<double> point;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    exact_inputs[graph.inputs()[i]] = inputs[i];
    point.push_back(graph.float64 ? round_nearest(inputs[i]) : round_to_float32(inputs[i]));
    if (!std::isfinite(point.back())) return std::nullopt;
    witness.representable &= inputs[i] == point.back();
  }

  // Each value is taken to be anywhere among the runs so far. An infinity compares as the largest
  // number does. A run with a NaN, or with an overflow that a runtime need not have, shows nothing.
  constexpr double largest = std::numeric_limits<double>::max();
  std::vector<Interval> seen(computed, {infinity, -infinity});
  const auto add_run = [&](Runtime runtime) {
    const std::vector<double> values = run_in_own_type(graph, point, runtime);
    for (Value v = 0; v < computed; ++v) {
      const bool counts =
          graph.overflows_as_run ? !std::isnan(values[v]) : std::isfinite(values[v]);
      seen[v] = counts ? hull(seen[v], Interval::point(std::clamp(values[v], -largest, largest)))
                       : Interval::whole();
    }
  };
  const auto holds_of_all = [&] {
    if (std::ranges::count(seen, Interval::whole()) > 0) return false;
    std::vector<Interval> ranges = seen;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      ranges[graph.inputs()[i]] = Interval::around(inputs[i]);
    evaluate_rest(graph, ranges);
    return judge_formula(query.violation, [&](const Atom& atom) {
             return judge_atom(atom, exact_inputs, ranges);
           }) == Truth::yes;
  };
  using enum Runtime::Functions;
  add_run({.fuses = true});
  if (std::ranges::any_of(graph.nodes(), &Node::function)) {
    for (const auto functions : {above, below, scattered}) add_run({true, functions});
  }
  if (!holds_of_all()) return std::nullopt;
  add_run({.fuses = false});
  witness.fused_or_not = holds_of_all();
  witness.inputs = std::move(inputs);
  return witness;
}

}  // namespace provenn
