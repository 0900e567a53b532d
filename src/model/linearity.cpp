#include "model/linearity.hpp"

#include <algorithm>

namespace provenn {

std::vector<bool> find_constants(const Graph& graph) {
  std::vector<bool> constant;
  const auto is_constant = [&](Value value) -> bool { return constant[value]; };
  for (const Node& node : graph.nodes()) {
    if (node.left.empty() || node.operation == Operation::linear) {
      const bool all =
          node.operation != Operation::input && std::ranges::all_of(node.left, is_constant);
      constant.insert(constant.end(), node.size, all);
      continue;
    }
    for (std::size_t i = 0; i < node.size; ++i) {
      constant.push_back(constant[node.left[i]] && (node.right.empty() || constant[node.right[i]]));
    }
  }
  return constant;
}

std::string find_curve(const Graph& graph) {
  const std::vector<bool> constant = find_constants(graph);
  for (const Node& node : graph.nodes()) {
    for (std::size_t i = 0; i < node.size; ++i) {
      if (constant[node.first + i]) continue;
      switch (node.operation) {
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
