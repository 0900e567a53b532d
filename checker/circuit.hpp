#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"

namespace provenn::checker {

/// What the checker needs to look up about a piecewise-linear graph.
///
/// A *neuron* is one maximum or minimum, and its *argument* z is its left operand less its right
/// one: max = right + relu(z), and min = left - relu(z).
struct Circuit {
  static constexpr std::uint32_t no_neuron = -1;

  /// Throws `Rejection` if the graph is not piecewise linear.
  Circuit(const Graph& checked, Context& context);

  const Node& node_of(Value value) const { return graph.nodes()[node_index[value]]; }
  /// The place of an input among the graph's inputs.
  std::size_t input_index(Value input) const;
  /// Of a product or a quotient that is not constant: the operand that varies, and the other.
  std::pair<Value, Value> factors(const Node& node, std::size_t i) const;

  const Graph& graph;
  std::vector<std::uint32_t> node_index;  ///< By value, as the next three.
  std::vector<std::uint32_t> neuron_index;
  std::vector<bool> is_constant;
  std::vector<double> uses;  ///< As an operand, once for each row, and once in an objective.
  Values neurons;
};

/// What is known of a neuron's argument at the supposed counterexample.
struct NeuronBounds {
  Interval known = Interval::whole();
  /// The bounds that the proof stated last. They only choose slopes, so they need no trust.
  Interval stated = Interval::whole();
};

}  // namespace provenn::checker
