#include "api/counterexample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/evaluate.hpp"

namespace provenn {
namespace {

using ExactValues = std::vector<std::optional<Rational>>;

/// Whether doubles may have lost the leading digits of a value that will be shown. An enclosure is
/// thousands of times wider than the true error, so the test is lenient.
bool may_cancel(const Question& question, const Witness& witness) {
  std::vector<Interval> box(witness.inputs.size());
  std::ranges::transform(witness.inputs, box.begin(), Interval::around);
  const auto enclosures = evaluate(*question.query.graph, std::span<const Interval>(box));
  const auto is_wide = [&](Value value) {
    const Interval enclosure = enclosures[value];
    return !enclosure.finite() || enclosure.width() > 1e-3 * enclosure.magnitude() + 1e-100;
  };
  return std::ranges::any_of(question.outputs, is_wide) ||
         std::ranges::any_of(question.hidden, is_wide);
}

/// Exact evaluation takes milliseconds on such a graph. On an image network it takes seconds, and
/// is worth that only if doubles would mislead.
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
    return ExactValues(graph.value_count());
  }
}

void warn_of_shortfalls(const Graph& graph, const Witness& witness, Context& context) {
  const auto* type = graph.float64 ? "float64" : "float32";
  if (!witness.survives_rounding) {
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
  warn_of_shortfalls(graph, witness, context);

  std::vector<double> nearest(witness.inputs.size());
  std::ranges::transform(witness.inputs, nearest.begin(), round_nearest);
  const std::vector<double> plain = evaluate(graph, std::span<const double>(nearest));

  const bool all_doubles = std::ranges::all_of(witness.inputs, is_double);
  const bool wants_exact = (!all_doubles && is_small(graph)) || may_cancel(question, witness);
  ExactValues exact = wants_exact ? evaluate_within_limits(graph, witness, context)
                                  : ExactValues(graph.value_count());
  for (std::size_t i = 0; i < nearest.size(); ++i) exact[graph.inputs()[i]] = witness.inputs[i];

  const auto doubles = [&](const Values& values) {
    std::vector<double> shown;
    for (const Value v : values) shown.push_back(exact[v] ? round_nearest(*exact[v]) : plain[v]);
    return shown;
  };
  const auto fractions = [&](const Values& values) {
    std::vector<std::string> shown;
    if (all_doubles || std::ranges::any_of(values, [&](Value v) { return !exact[v]; }))
      return shown;
    for (const Value v : values) shown.push_back(exact[v]->get_str());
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
