#include "search/ball_finder.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "model/cone.hpp"
#include "model/linear_sum.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

// An offset is written with few operations, and a network's layer must not be unfolded.
constexpr int deepest_offset = 4;
constexpr std::size_t most_offset_operands = 4;

// A value as an exact sum over the positions of inputs, if it is a short one.
std::optional<LinearSum> as_short_sum(const Graph& graph, Value value, int depth = 0) {
  if (const auto input = input_position(graph, value)) return LinearSum::of(*input);
  const Node& node = node_of(graph, value);
  const std::size_t element = value - node.first;
  if (node.operation == Operation::constant)
    return LinearSum{.constant = node.coefficients->exact(element)};
  std::vector<Term> terms;
  if (node.operation == Operation::linear && node.left.size() <= most_offset_operands) {
    for (std::size_t j = 0; j < node.left.size(); ++j)
      terms.push_back({node.left[j], node.coefficients->exact(element * node.left.size() + j)});
  } else if (node.operation == Operation::add || node.operation == Operation::subtract) {
    terms = {{node.left[element], 1},
             {node.right[element], node.operation == Operation::add ? 1 : -1}};
  }
  if (terms.empty() || depth == deepest_offset) return std::nullopt;
  LinearSum sum;
  for (const auto& [operand, weight] : terms) {
    const auto part = as_short_sum(graph, operand, depth + 1);
    if (!part) return std::nullopt;
    sum.add(weight, *part);
  }
  return sum;
}

// The axis whose offset is the sum, divided by its last coefficient.
std::optional<NormBall::Axis> axis_along(const LinearSum& sum) {
  const auto& terms = sum.terms;
  if (terms.empty() || terms.size() > 2) return std::nullopt;
  NormBall::Axis axis{.input = terms.back().value,
                      .centre = -sum.constant / terms.back().coefficient};
  if (terms.size() == 1) return axis;
  if (terms[0].coefficient != -terms[1].coefficient) return std::nullopt;
  axis.from = terms[0].value;
  return axis;
}

// A term as weight · |offset|^power, with a weight of either sign.
std::optional<std::pair<NormBall::Axis, int>> as_power(const Graph& graph, const Term& term) {
  const Node& node = node_of(graph, term.value);
  const bool is_square = node.operation == Operation::multiply;
  if (!is_square && node.operation != Operation::maximum) return std::nullopt;
  const auto left = as_short_sum(graph, node.left[term.value - node.first]);
  const auto right = as_short_sum(graph, node.right[term.value - node.first]);
  auto axis = left && right ? axis_along(*left) : std::nullopt;
  if (!axis || right->is_constant()) return std::nullopt;
  const Rational& scale = left->terms.back().coefficient;
  const Rational ratio = right->terms.back().coefficient / scale;
  const LinearSum rest = plus(*right, -ratio, *left);
  if (!rest.is_constant() || rest.constant != 0 || (!is_square && ratio != -1)) return std::nullopt;
  axis->weight = term.coefficient * (is_square ? Rational(scale * scale * ratio) : abs(scale));
  return std::pair{std::move(*axis), is_square ? 2 : 1};
}

// Beside squares there may be linear terms, as when (x - c)² is multiplied out. They move the
// centre: w (x - c)² + b x = w (x - c + b / 2w)² + b c - b² / 4w.
std::optional<NormBall> as_ball(const Formula& formula, const Graph& graph) {
  if (formula.kind() != Formula::Kind::atom) return std::nullopt;
  const Atom& atom = formula.atom();
  if (input_position(graph, atom.terms.back().value)) return std::nullopt;
  NormBall ball{.axes = {}, .limit = -atom.constant, .strict = atom.strict};
  std::map<std::size_t, std::size_t> axis_of;
  std::vector<std::pair<std::size_t, Rational>> linear;
  for (const Term& term : atom.terms) {
    if (const auto input = input_position(graph, term.value)) {
      linear.emplace_back(*input, term.coefficient);
      continue;
    }
    auto found = as_power(graph, term);
    if (!found) return std::nullopt;
    auto& [axis, power] = *found;
    if (axis.weight <= 0 || (!ball.axes.empty() && power != ball.power)) return std::nullopt;
    if (!axis_of.emplace(axis.input, ball.axes.size()).second ||
        (axis.from && !axis_of.emplace(*axis.from, ball.axes.size()).second))
      return std::nullopt;
    ball.power = power;
    ball.axes.push_back(std::move(axis));
  }
  for (const auto& [input, slope] : linear) {
    if (ball.power != 2 || !axis_of.contains(input)) return std::nullopt;
    NormBall::Axis& axis = ball.axes[axis_of.at(input)];
    if (axis.from) return std::nullopt;
    ball.limit -= slope * axis.centre - slope * slope / (4 * axis.weight);
    axis.centre -= slope / (2 * axis.weight);
  }
  return ball;
}

// The nodes that only `unwanted` reads, of those after the outputs, leave the query's graph.
void drop_nodes(Query& query, const Values& unwanted) {
  const Graph& graph = *query.graph;
  const std::vector<bool> is_unwanted = read_by(graph, unwanted);
  Value computed = graph.outputs.empty() ? 0 : std::ranges::max(graph.outputs) + 1;
  if (!graph.layers().empty()) computed = std::max(computed, graph.layers().back().end);
  std::vector<bool> is_kept(graph.value_count());
  Values read;
  list_values(query.violation, read);
  for (const Value value : read) is_kept[value] = true;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    bool stays = node.first < computed || node.operation == Operation::input;
    for (Value value = node.first; value < node.first + node.size; ++value)
      stays |= is_kept[value] || !is_unwanted[value];
    if (!stays) continue;
    is_kept[node.first] = true;
    for (const Values* operands : {&node.left, &node.right}) {
      for (const Value operand : *operands) is_kept[operand] = true;
    }
  }

  auto pruned = std::make_shared<Graph>();
  Values moved(graph.value_count());
  for (Node node : graph.nodes()) {
    const Value first = node.first;
    if (!is_kept[first]) continue;
    for (Value& operand : node.left) operand = moved[operand];
    for (Value& operand : node.right) operand = moved[operand];
    std::ranges::copy(node.operation == Operation::input ? pruned->add_inputs(node.size)
                                                         : pruned->add_copy(std::move(node)),
                      moved.begin() + first);
  }
  for (const LoweredLayer& layer : graph.layers()) pruned->record(layer);
  for (const auto [first, second] : graph.twins) {
    if (is_kept[first] && is_kept[second]) pruned->twins.push_back({moved[first], moved[second]});
  }
  pruned->outputs = graph.outputs;
  pruned->float64 = graph.float64;
  pruned->overflows_as_run = graph.overflows_as_run;
  pruned->has_steps = graph.has_steps;
  query.violation = replace_atoms(query.violation, [&](Atom atom) {
    for (Term& term : atom.terms) term.value = moved[term.value];
    return Formula::of(std::move(atom));
  });
  query.graph = std::move(pruned);
}

}  // namespace

std::optional<Query> with_balls_found(const Query& query) {
  const auto parts = conjuncts(query.violation);
  std::map<const Formula*, NormBall> balls;
  for (const Formula& part : parts) {
    if (auto ball = as_ball(part, *query.graph)) balls.emplace(&part, std::move(*ball));
  }
  if (balls.empty()) return std::nullopt;

  Query found = query;
  std::vector<Formula> kept;
  Values unwanted;
  for (const Formula& part : parts) {
    const auto entry = balls.find(&part);
    if (entry == balls.end()) {
      kept.push_back(part);
      continue;
    }
    list_values(part, unwanted);
    found.balls.push_back(std::move(entry->second));
  }
  found.violation = Formula::all(std::move(kept));
  drop_nodes(found, unwanted);
  return found;
}

}  // namespace provenn
