#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <vector>

#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// The node that computes a value.
inline const Node& node_of(const Graph& graph, Value value) {
  return *(std::ranges::upper_bound(graph.nodes(), value, {}, &Node::first) - 1);
}

/// Whether a node combines `left` and `right` element by element.
constexpr bool is_elementwise_pair(Operation operation) {
  return operation == Operation::add || operation == Operation::subtract ||
         operation == Operation::multiply || operation == Operation::divide ||
         is_extremum(operation);
}

/// Calls `visit` with each value that one result of a node reads.
template <typename Visit>
void for_operands(const Node& node, std::size_t element, const Visit& visit) {
  if (node.operation == Operation::linear) {
    std::ranges::for_each(node.left, visit);
    return;
  }
  if (node.operation == Operation::matrix_product) {
    std::ranges::for_each(node.left_row(element), visit);
    std::ranges::for_each(node.right_row(element), visit);
    return;
  }
  if (!node.left.empty()) visit(node.left[element]);
  if (!node.right.empty()) visit(node.right[element]);
}

/// Appends the values that the formula speaks of.
inline void list_values(const Formula& formula, Values& values) {
  for (const Formula& child : formula.children()) list_values(child, values);
  if (formula.kind() != Formula::Kind::atom) return;
  for (const Term& term : formula.atom().terms) values.push_back(term.value);
}

/// The cone of influence: for each value, whether it is one of the results or they depend on it.
inline std::vector<bool> read_by(const Graph& graph, const Values& results) {
  std::vector<bool> needed(graph.value_count());
  for (const Value value : results) needed[value] = true;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    for (std::size_t i = 0; i < node.size; ++i) {
      if (needed[node.first + i]) for_operands(node, i, [&](Value v) { needed[v] = true; });
    }
  }
  return needed;
}

}  // namespace provenn
