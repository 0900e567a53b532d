#include "model/idle_inputs.hpp"

#include <algorithm>
#include <ranges>

namespace provenn {
namespace {

void mark_computed_terms(const Formula& formula, const Graph& graph, std::vector<bool>& matters) {
  for (const Formula& child : formula.children()) mark_computed_terms(child, graph, matters);
  if (formula.kind() != Formula::Kind::atom) return;
  for (const Term& term : formula.atom().terms) {
    if (!std::ranges::binary_search(graph.inputs(), term.value)) matters[term.value] = true;
  }
}

void mark_weighted_operands(const Node& node, std::vector<bool>& matters) {
  const Coefficients& weights = *node.coefficients;
  for (std::size_t column = 0; column < node.left.size(); ++column) {
    for (Value row = 0; row < node.size && !matters[node.left[column]]; ++row) {
      const std::size_t at = row * node.left.size() + column;
      matters[node.left[column]] =
          matters[node.first + row] &&
          (weights.nearest()[at] != 0 || (!weights.all_doubles() && weights.exact(at) != 0));
    }
  }
}

}  // namespace

std::vector<bool> find_idle_inputs(const Graph& graph, const Formula& formula) {
  std::vector<bool> matters(graph.value_count());
  for (const Value output : graph.outputs) matters[output] = true;
  mark_computed_terms(formula, graph, matters);
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (node.operation == Operation::linear) {
      mark_weighted_operands(node, matters);
      continue;
    }
    // A function's argument and a divisor decide where the graph is defined, so they always matter.
    const bool all = node.function != nullptr || node.operation == Operation::matrix_product;
    for (std::size_t i = 0; i < node.left.size(); ++i) {
      if (all || matters[node.first + i]) matters[node.left[i]] = true;
    }
    for (std::size_t i = 0; i < node.right.size(); ++i) {
      if (all || node.operation == Operation::divide || matters[node.first + i])
        matters[node.right[i]] = true;
    }
  }
  std::vector<bool> is_idle(graph.value_count());
  for (const Value input : graph.inputs()) is_idle[input] = !matters[input];
  return is_idle;
}

}  // namespace provenn
