#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "formats/onnx/operators.hpp"

namespace provenn::onnx {

/// The tensors that a graph has so far, by name.
using Scope = std::map<std::string, Tensor>;

/// Runs ONNX nodes on tensors of values, which is what builds the graph.
class Interpreter {
 public:
  Interpreter(int opset, Builder& builder) : opset_(opset), builder_(&builder) {}

  /// Adds the node's outputs to the scope. If an unsupported node has left one of its inputs
  /// undefined, it only checks the names of the operator and the attributes.
  void run(const StoredNode& node, Scope& scope);

  const std::map<std::string, std::size_t>& neuron_counts() const { return neuron_counts_; }

 private:
  Tensors run(const StoredGraph& graph, Tensors arguments, const Scope& outer);

  int opset_;
  Builder* builder_;
  Operators operators_ = all_operators();
  std::map<std::string, std::size_t> neuron_counts_;
};

/// Prefixes a cause with the node that it concerns.
std::string at_node(const StoredNode& node, const InputError& error);

}  // namespace provenn::onnx
