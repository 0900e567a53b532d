#include "model/cut_out.hpp"

#include <algorithm>

#include "model/cone.hpp"
#include "model/domain.hpp"

namespace provenn {

std::vector<bool> computable_from(const Graph& graph, const Values& inputs) {
  std::vector<bool> known(graph.value_count());
  for (const Value value : inputs) known[value] = true;
  for (const Node& node : graph.nodes()) {
    for (std::size_t i = 0; i < node.size && node.operation != Operation::input; ++i) {
      bool all = true;
      for_operands(node, i, [&](Value operand) { all = all && known[operand]; });
      known[node.first + i] = all;
    }
  }
  return known;
}

Graph cut_out(const Graph& graph, const Values& inputs, const Values& outputs) {
  const std::vector<bool> needed = read_by(graph, outputs);
  Graph part;
  Values places(graph.value_count());
  const auto settle = [&](const Values& old, const Values& added) {
    for (std::size_t i = 0; i < old.size(); ++i) places[old[i]] = added[i];
  };
  const auto places_of = [&](std::span<const Value> old) {
    Values found;
    found.reserve(old.size());
    for (const Value value : old) found.push_back(places[value]);
    return found;
  };
  settle(inputs, part.add_inputs(inputs.size()));
  for (const Node& node : graph.nodes()) {
    if (node.operation == Operation::matrix_product) {
      for (Value i = 0; i < node.size; ++i) {
        if (!needed[node.first + i]) continue;
        settle({node.first + i}, part.add_matrix_product(places_of(node.left_row(i)),
                                                         places_of(node.right_row(i)), node.depth));
      }
      continue;
    }
    const bool whole = node.coefficients != nullptr;
    Values results;
    Values left;
    Values right;
    for (Value i = 0; i < node.size; ++i) {
      if (whole || needed[node.first + i]) results.push_back(node.first + i);
      if (whole || !needed[node.first + i] || node.left.empty()) continue;
      left.push_back(places[node.left[i]]);
      if (!node.right.empty()) right.push_back(places[node.right[i]]);
    }
    if (node.operation == Operation::input ||
        std::ranges::none_of(results, [&](Value value) -> bool { return needed[value]; })) {
      continue;
    }
    if (node.operation == Operation::constant) {
      settle(results, part.add_constants(*node.coefficients));
    } else if (node.operation == Operation::linear) {
      settle(results, part.add_linear(node.coefficients, places_of(node.left)));
    } else if (node.operation == Operation::function) {
      settle(results, part.add_function(*node.function, left));
    } else {
      settle(results, part.add_binary(node.operation, left, right));
    }
  }
  part.outputs = places_of(outputs);
  return part;
}

Graph cut_out_with_guards(const Graph& graph, const Values& inputs, const Values& outputs) {
  const std::vector<bool> known = computable_from(graph, inputs);
  Values kept = outputs;
  for (const DomainCondition& condition : domain_conditions(graph)) {
    if (!condition.is_guard && !graph.has_steps) continue;
    const Node& node = *condition.node;
    for (Value value = node.first; value < node.first + node.size; ++value) {
      if (known[value]) kept.push_back(value);
    }
  }
  Graph part = cut_out(graph, inputs, kept);
  part.outputs.resize(outputs.size());
  part.has_steps = graph.has_steps;
  return part;
}

}  // namespace provenn
