#include "model/cut_out.hpp"

#include <algorithm>
#include <cassert>

#include "model/cone.hpp"

namespace provenn {

Graph cut_out(const Graph& graph, const Values& inputs, const Values& outputs) {
  const std::vector<bool> needed = read_by(graph, outputs);
  Graph part;
  Values places(graph.value_count());
  const auto settle = [&](const Values& old, const Values& added) {
    for (std::size_t i = 0; i < old.size(); ++i) places[old[i]] = added[i];
  };
  settle(inputs, part.add_inputs(inputs.size()));
  for (const Node& node : graph.nodes()) {
    assert(node.operation != Operation::matrix_product);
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
      for (const Value operand : node.left) left.push_back(places[operand]);
      settle(results, part.add_linear(node.coefficients, left));
    } else if (node.operation == Operation::function) {
      settle(results, part.add_function(*node.function, left));
    } else {
      settle(results, part.add_binary(node.operation, left, right));
    }
  }
  for (const Value output : outputs) part.outputs.push_back(places[output]);
  return part;
}

}  // namespace provenn
