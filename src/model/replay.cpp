#include "model/replay.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>

#include "model/cone.hpp"
#include "model/expansion.hpp"
#include "model/float32.hpp"
#include "model/staircases.hpp"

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

// The exact values of a graph's inputs, or of all its values that have one.
class ExactValues {
 public:
  ExactValues(const Graph& graph, std::span<const Rational> inputs)
      : names_(graph.inputs()), inputs_(inputs) {}
  explicit ExactValues(std::span<const std::optional<Rational>> all) : all_(all) {}

  const Rational* operator[](Value value) const {
    if (!all_.empty()) return all_[value] ? &*all_[value] : nullptr;
    const auto name = std::ranges::lower_bound(names_, value);
    return name != names_.end() && *name == value ? &inputs_[name - names_.begin()] : nullptr;
  }

 private:
  std::span<const Value> names_;
  std::span<const Rational> inputs_;
  std::span<const std::optional<Rational>> all_;
};

// Judges an atom from exact values where there are any, and from enclosures elsewhere.
Truth judge_atom(const Atom& atom, const ExactValues& exact, std::span<const Interval> ranges) {
  Rational least = atom.constant;
  Rational most = atom.constant;
  for (const auto& [value, coefficient] : atom.terms) {
    if (const Rational* known = exact[value]) {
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

// Where a guard fails, the model wraps an integer around or stops. The graph is not the model
// there, even if the formula reads nothing that the guard is added to.
Formula guards_are_met(const Query& query) {
  std::vector<Formula> guards;
  for (const Node& node : query.graph->nodes()) {
    if (!query.must_be_defined || node.function != &functions::guard) continue;
    for (const Value argument : node.left) guards.push_back(Formula::of({{{argument, -1}}, 0}));
  }
  return Formula::all(std::move(guards));
}

template <typename Float>
void replay_rounded(const Query& query, std::span<const Rational> exact,
                    std::span<const Interval> ranges, Witness& witness) {
  std::vector<Float> inputs;
  const ExactValues exact_inputs(*query.graph, exact);
  witness.representable = true;
  for (const Rational& input : exact) {
    inputs.push_back(static_cast<Float>(round_nearest(input)));
    witness.representable &= std::isfinite(inputs.back()) && input == inputs.back();
  }
  const std::vector<Float> values = evaluate(*query.graph, std::span<const Float>(inputs));

  // Another runtime's rounding error is taken to be like ours, or a last digit if ours is less.
  const auto holds_with = [&](double errors) {
    return judge_formula(query.violation, [&](const Atom& atom) {
             Rational sum = atom.constant;
             for (const auto& [value, coefficient] : atom.terms) {
               if (const Rational* input = exact_inputs[value]) {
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
  if (!query.is_in_balls(inputs)) return std::nullopt;
  const Graph& graph = *query.graph;
  const ExactValues exact_inputs(graph, inputs);
  const Formula guards = guards_are_met(query);
  const auto judge = [&](const ExactValues& exact, std::span<const Interval> ranges) {
    const auto judge_one = [&](const Atom& atom) { return judge_atom(atom, exact, ranges); };
    return std::min(judge_formula(query.violation, judge_one), judge_formula(guards, judge_one));
  };

  // A witness also needs enclosures that are narrower than float32's errors, to measure those.
  Values shown = graph.outputs;
  list_values(query.violation, shown);
  Truth truth = Truth::maybe;
  std::vector<Interval> ranges;
  const auto is_enough = [&](std::span<const Interval> so_far) {
    if (truth == Truth::maybe) truth = judge(exact_inputs, so_far);
    if (truth != Truth::yes) return truth == Truth::no;
    if (std::ranges::all_of(shown, [&](Value value) { return is_narrow(so_far[value], 1e-7); }))
      return true;
    ranges.assign(so_far.begin(), so_far.end());
    return false;
  };
  try {
    ranges = enclose_at(graph, inputs, context, is_enough);
  } catch (const Stopped&) {
    if (truth != Truth::yes) throw;  // Otherwise a limit costs only the better digits.
  }
  if (truth == Truth::maybe) truth = judge(exact_inputs, ranges);
  if (truth == Truth::maybe) truth = judge(ExactValues(evaluate(graph, inputs, context)), ranges);
  if (truth != Truth::yes) return std::nullopt;
  if (query.must_be_defined && graph.has_steps && std::ranges::count(ranges, Interval::whole()) > 0)
    return std::nullopt;

  Witness witness;
  if (graph.float64) {
    replay_rounded<double>(query, inputs, ranges, witness);
  } else {
    replay_rounded<float>(query, inputs, ranges, witness);
  }
  witness.inputs = std::move(inputs);
  witness.values = std::make_shared<const std::vector<Interval>>(std::move(ranges));
  return witness;
}

bool is_safe_at(const Query& query, std::span<const Rational> inputs, Context& context) {
  if (!query.is_in_balls(inputs)) return true;
  const Graph& graph = *query.graph;
  const auto judge = [&](const ExactValues& exact, std::span<const Interval> ranges) {
    if (query.must_be_defined && std::ranges::count(ranges, Interval::whole()) > 0)
      return Truth::maybe;
    return judge_formula(query.violation,
                         [&](const Atom& atom) { return judge_atom(atom, exact, ranges); });
  };
  const ExactValues exact_inputs(graph, inputs);
  const std::vector<Interval> ranges =
      enclose_at(graph, inputs, context, [&](std::span<const Interval> so_far) {
        return judge(exact_inputs, so_far) != Truth::maybe;
      });
  Truth truth = judge(exact_inputs, ranges);
  if (truth == Truth::maybe) truth = judge(ExactValues(evaluate(graph, inputs, context)), ranges);
  return truth == Truth::no;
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
  if (!query.is_in_balls(inputs)) return std::nullopt;
  const Graph& graph = *query.graph;
  Witness witness{.representable = true, .survives_rounding = true, .only_as_run = true};
  const ExactValues exact_inputs(graph, inputs);
  std::vector<double> point;
  for (const Rational& input : inputs) {
    point.push_back(graph.float64 ? round_nearest(input) : round_to_float32(input));
    if (!std::isfinite(point.back())) return std::nullopt;
    witness.representable &= input == point.back();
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
