#include <fmt/core.h>

#include <algorithm>

#include "api/verify.hpp"
#include "model/evaluate.hpp"
#include "model/expansion.hpp"
#include "model/float32.hpp"

namespace provenn {
namespace {

using ExactValues = std::vector<std::optional<Rational>>;

/// Exact evaluation takes milliseconds on such a graph. On an image network it takes minutes.
bool is_small(const Graph& graph) {
  std::size_t operations = 0;
  for (const Node& node : graph.nodes()) {
    operations += node.coefficients ? node.coefficients->size() : node.size;
  }
  return operations <= 30'000;
}

/// The verdict is already certain, so a limit only costs the better digits.
ExactValues evaluate_within_limits(const Graph& graph, const Witness& witness, Context& context) {
  try {
    return evaluate(graph, std::span(witness.inputs), context);
  } catch (const Stopped&) {
    return {};
  }
}

/// What float32 inference computes, or else the exact values if they are needed, or else nothing.
ExactValues values_to_show(const Question& question, const Witness& witness, Context& context) {
  const Graph& graph = *question.query.graph;
  if (question.rounded > 0) {
    if (const auto inferred = infer_in_float32(graph, question.rounded, witness.inputs))
      return {inferred->begin(), inferred->end()};
  }
  if (witness.only_as_run) return {};
  const bool all_doubles = std::ranges::all_of(witness.inputs, is_double);
  return !all_doubles && is_small(graph) ? evaluate_within_limits(graph, witness, context)
                                         : ExactValues();
}

void warn_of_shortfalls(const Question& question, const Witness& witness, Context& context) {
  const auto* type = question.query.graph->float64 ? "float64" : "float32";
  if (witness.only_as_run) {
    context.warn(fmt::format(
        "the counterexample owes its failure to the rounding of {} inference, so a runtime that "
        "sums in another order may not show it; --arithmetic real asks about the reals alone",
        type));
  } else if (question.rounded > 0) {
    if (!witness.has_margin) {
      context.warn(
          "the counterexample violates the property when float32 sums run from left to right; in "
          "another order it may not");
    }
    if (!witness.representable) {
      context.warn(
          "the counterexample's inputs are not all float32 numbers, so inference rounds them");
    }
  } else if (!witness.survives_rounding) {
    context.warn(fmt::format(
        "only a real-valued counterexample was found: it does not survive {} inference", type));
  } else if (!witness.representable) {
    context.warn(fmt::format(
        "only a real-valued counterexample was found: its inputs are not all {0} numbers, though "
        "{0} inference on the nearest ones violates the property too",
        type));
  }
  const auto has_decimal = [](const Rational& x) { return is_double(x) || to_decimal(x); };
  if (!std::ranges::all_of(witness.inputs, has_decimal)) {
    context.warn(
        "an input of the counterexample has no finite decimal and is printed rounded; the JSON "
        "has its exact value");
  }
}

}  // namespace

Counterexample describe_witness(const Question& question, const Witness& witness,
                                Context& context) {
  const Graph& graph = *question.query.graph;
  warn_of_shortfalls(question, witness, context);

  std::vector<double> nearest(witness.inputs.size());
  std::ranges::transform(witness.inputs, nearest.begin(), round_nearest);
  // Plain doubles give the shortest digits, which on a huge network are not worth another pass.
  std::vector<double> plain;
  if (witness.only_as_run) {
    plain = run_in_own_type(graph, nearest);
  } else if (!witness.values || graph.value_count() < 1'000'000) {
    plain = evaluate(graph, std::span<const double>(nearest));
  }

  const bool all_doubles = std::ranges::all_of(witness.inputs, is_double);
  const ExactValues computed = values_to_show(question, witness, context);
  const auto exact = [&](Value value) -> const Rational* {
    const auto input = std::ranges::lower_bound(graph.inputs(), value);
    if (input != graph.inputs().end() && *input == value)
      return &witness.inputs[input - graph.inputs().begin()];
    return computed.empty() || !computed[value] ? nullptr : &*computed[value];
  };
  // Doubles may lose the leading digits of a value, which the replay's enclosure has.
  const auto rounded = [&](Value value) {
    if (const Rational* known = exact(value)) return round_nearest(*known);
    const Interval range = witness.values ? (*witness.values)[value] : Interval::whole();
    if (plain.empty()) return range.middle();
    return range.finite() && !range.contains(plain[value]) &&
                   !is_narrow(hull(range, Interval::ball(plain[value], 0)), 1e-12)
               ? range.middle()
               : plain[value];
  };

  const auto doubles = [&](const Values& values) {
    std::vector<double> shown(values.size());
    std::ranges::transform(values, shown.begin(), rounded);
    return shown;
  };
  const auto fractions = [&](const Values& values) {
    std::vector<std::string> shown;
    if (all_doubles || !std::ranges::all_of(values, exact)) return shown;
    for (const Value v : values) shown.push_back(exact(v)->get_str());
    return shown;
  };
  return {.inputs = doubles(question.inputs),
          .hidden = doubles(question.hidden),
          .outputs = doubles(question.outputs),
          .tensors = question.tensors,
          .exact_inputs = fractions(question.inputs),
          .exact_outputs = fractions(question.outputs),
          .survives_rounding = witness.survives_rounding,
          .float32 = witness.representable && witness.survives_rounding && !graph.float64};
}

}  // namespace provenn
