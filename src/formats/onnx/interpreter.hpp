#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>

#include "formats/onnx/operators.hpp"

namespace provenn::onnx {

/// The tensors that a graph has so far, by name.
using Scope = std::map<std::string, Tensor>;

/// Runs ONNX nodes symbolically: their operands are values of the graph, and they add to it.
class Interpreter {
 public:
  Interpreter(int opset, Builder& builder) : opset_(opset), builder_(&builder) {}

  /// Adds the node's outputs to the scope. If an unsupported node has left one of its inputs
  /// undefined, it only checks the names of the operator and the attributes.
  void run(const StoredNode& node, Scope& scope);

  const std::map<std::string, std::size_t>& neuron_counts() const { return neuron_counts_; }
  /// Names the first node that stands in the way of an analysis of float32 inference, if any.
  const std::string& float32_obstacle() const { return float32_obstacle_; }
  /// Whether values of several types have been computed with. Integers and truth values count,
  /// since the nodes that stand for their operators would round where a runtime does not.
  bool mixes_types() const { return types_.size() > 1; }
  bool computes_in(Type type) const { return types_.contains(type); }

 private:
  Tensors run(const StoredGraph& graph, Tensors arguments, const Scope& outer);

  int opset_;
  Builder* builder_;
  std::size_t subgraph_runs_ = 0;
  Operators operators_ = all_operators();
  std::map<std::string, std::size_t> neuron_counts_;
  std::string float32_obstacle_;
  std::set<Type> types_;
};

/// Prefixes a cause with the node that it concerns.
std::string at_node(const StoredNode& node, const InputError& error);

}  // namespace provenn::onnx
