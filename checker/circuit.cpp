#include "circuit.hpp"

#include <algorithm>
#include <string>

#include "model/linearity.hpp"
#include "model/proof.hpp"

namespace provenn::checker {

Circuit::Circuit(const Graph& checked, Context& context)
    : graph(checked),
      neuron_index(checked.value_count(), no_neuron),
      is_constant(find_constants(checked)),
      uses(checked.value_count(), 1) {
  if (const std::string curve = find_curve(graph); !curve.empty()) {
    throw Rejection("proofs cover only piecewise-linear networks, and this one has " + curve);
  }
  for (std::uint32_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    if (index % 256 == 0) context.check();
    for (const Value left : node.left)
      uses[left] += node.operation == Operation::linear ? node.size : 1;
    for (const Value right : node.right) ++uses[right];
    node_index.insert(node_index.end(), node.size, index);
    for (Value value = node.first; value < node.first + node.size; ++value) {
      if (!is_extremum(node.operation)) break;
      neuron_index[value] = neurons.size();
      neurons.push_back(value);
    }
  }
}

std::size_t Circuit::input_index(Value input) const {
  return std::ranges::lower_bound(graph.inputs(), input) - graph.inputs().begin();
}

std::pair<Value, Value> Circuit::factors(const Node& node, std::size_t i) const {
  if (is_constant[node.right[i]]) return {node.left[i], node.right[i]};
  return {node.right[i], node.left[i]};
}

}  // namespace provenn::checker
