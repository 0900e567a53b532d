#include "model/linearity.hpp"
#include "model/cone.hpp"

#include <algorithm>
#include <set>

namespace provenn {

std::vector<bool> find_constants(const Graph& graph) {
  std::vector<bool> constant;
  const auto is_constant = [&](Value value) -> bool { return constant[value]; };
  for (const Node& node : graph.nodes()) {
    if (node.left.empty() || node.operation == Operation::linear ||
        node.operation == Operation::matrix_product) {
      const bool all = node.operation != Operation::input &&
                       std::ranges::all_of(node.left, is_constant) &&
                       std::ranges::all_of(node.right, is_constant);
      constant.insert(constant.end(), node.size, all);
      continue;
    }
    for (std::size_t i = 0; i < node.size; ++i) {
      constant.push_back(constant[node.left[i]] && (node.right.empty() || constant[node.right[i]]));
    }
  }
  return constant;
}

bool any_varies(const Graph& graph, const Values& values) {
  std::set<Value> seen;
  Values open(values.rbegin(), values.rend());
  while (!open.empty()) {
    const Value value = open.back();
    open.pop_back();
    if (!seen.insert(value).second) continue;
    const Node& node = node_of(graph, value);
    if (node.operation == Operation::input || node.operation == Operation::matrix_product ||
        node.operation == Operation::log_add)
      return true;
    for_operands(node, value - node.first, [&](Value operand) { open.push_back(operand); });
  }
  return false;
}

std::string find_curve(const Graph& graph) {
  const std::vector<bool> constant = find_constants(graph);
  for (const Node& node : graph.nodes()) {
    for (std::size_t i = 0; i < node.size; ++i) {
      if (constant[node.first + i] && node.operation != Operation::log_add) continue;
      switch (node.operation) {
        case Operation::matrix_product:
          return "a product of two variables";
        case Operation::log_add:
        case Operation::function:
          return (is_staircase(node.function) ? "the jumps of the function "
                                              : "the smooth function ") +
                 std::string(node.function->name);
        case Operation::divide:
          if (!constant[node.right[i]]) return "a division by a variable";
          break;
        case Operation::multiply:
          if (!constant[node.left[i]] && !constant[node.right[i]])
            return "a product of two variables";
          break;
        case Operation::input:
        case Operation::constant:
        case Operation::linear:
        case Operation::add:
        case Operation::subtract:
        case Operation::maximum:
        case Operation::minimum:
          break;
      }
    }
  }
  return "";
}

}  // namespace provenn
