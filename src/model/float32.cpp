#include "model/float32.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "exact/floating_point.hpp"
#include "model/evaluate.hpp"
#include "model/linearity.hpp"

namespace provenn {
namespace {

bool fits_float32(double number) { return std::abs(number) <= std::numeric_limits<float>::max(); }

Rational exact_result(const Node& node, std::size_t i, const std::vector<Rational>& values) {
  if (node.operation == Operation::constant) return node.coefficients->exact(i);
  if (node.operation != Operation::linear) {
    return apply_exactly(node.operation, values[node.left[i]], values[node.right[i]]);
  }
  Rational sum;
  for (std::size_t k = 0; k < node.left.size(); ++k) {
    sum += node.coefficients->exact(i * node.left.size() + k) * values[node.left[k]];
  }
  return sum;
}

bool holds_of(const Formula& formula, const std::vector<Rational>& values) {
  const auto holds = [&](const Formula& child) { return holds_of(child, values); };
  if (formula.kind() == Formula::Kind::all) return std::ranges::all_of(formula.children(), holds);
  if (formula.kind() == Formula::Kind::any) return std::ranges::any_of(formula.children(), holds);
  Rational sum = formula.atom().constant;
  for (const auto& [value, coefficient] : formula.atom().terms) sum += coefficient * values[value];
  return formula.atom().strict ? sum < 0 : sum <= 0;
}

}  // namespace

// Of the two doubles around the number, the one whose last bit is set is on no float32's tie. So
// rounding it once more gives what rounding the number would.
float round_to_float32(const Rational& number) {
  const double below = round_down(number);
  const bool is_odd = (std::bit_cast<std::uint64_t>(below) & 1U) != 0;
  return static_cast<float>(is_odd ? below : round_up(number));
}

bool is_plain_float32(double number) {
  return number == 0 || (std::abs(number) >= least_normal_float32 && fits_float32(number) &&
                         static_cast<float>(number) == number);
}

std::string find_unmodelled(const Graph& network) {
  // Even of a constant, only the root is correctly rounded in every runtime.
  for (const Node& node : network.nodes()) {
    if (node.function != nullptr && node.function != &functions::sqrt) {
      return (is_staircase(node.function) ? "the jumps of the function " : "the smooth function ") +
             std::string(node.function->name);
    }
  }
  return find_curve(network);
}

Values add_rounded_copies(Graph& graph, Values values) {
  Values ones(values.size(), graph.add_constants(Coefficients(std::vector{1.0})).front());
  return graph.add_binary(Operation::multiply, std::move(values), std::move(ones));
}

Values add_flushed_copies(Graph& graph, Values values) {
  Values zeros(values.size(), graph.zero());
  return graph.add_binary(Operation::add, std::move(values), std::move(zeros));
}

std::optional<std::vector<Rational>> infer_in_float32(const Graph& graph, Value rounded,
                                                      std::span<const Rational> inputs) {
  const DefaultFloatingPoint floating_point;
  std::vector<float> nearest;
  for (const Rational& input : inputs) nearest.push_back(round_to_float32(input));
  const std::vector<float> inferred = evaluate(graph, std::span<const float>(nearest));
  if (!std::all_of(inferred.begin(), inferred.begin() + rounded, fits_float32)) return std::nullopt;

  std::vector<Rational> values(inferred.begin(), inferred.begin() + rounded);
  for (std::size_t i = 0; i < inputs.size(); ++i) values[graph.inputs()[i]] = inputs[i];
  for (const Node& node : graph.nodes()) {
    if (node.first < rounded) continue;
    for (std::size_t i = 0; i < node.size; ++i) values.push_back(exact_result(node, i, values));
  }
  return values;
}

std::optional<Witness> replay_in_float32(const Query& query, Value rounded,
                                         std::vector<Rational> inputs, Context& context) {
  for (Rational& input : inputs) {
    const float nearest = round_to_float32(input);
    if (query.float32_inputs && std::isfinite(nearest)) input = nearest;
  }
  const auto values = infer_in_float32(*query.graph, rounded, inputs);
  if (!values || !holds_of(query.violation, *values)) return std::nullopt;
  const std::optional<Witness> over_reals = replay(query, inputs, context);
  const bool representable = std::ranges::all_of(
      inputs, [](const Rational& input) { return input == round_to_float32(input); });
  return Witness{.inputs = std::move(inputs),
                 .representable = representable,
                 .survives_rounding = true,
                 .has_margin = over_reals && over_reals->has_margin};
}

}  // namespace provenn
