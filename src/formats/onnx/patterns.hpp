#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "formats/onnx/model.hpp"

// Exporters spell some functions out in several nodes, which have far looser bounds than the whole.
// The last node of such a pattern is rewritten to compute exactly the same function on the reals
// from the pattern's operands. The other nodes stay, and are left out if nothing else reads them.
namespace provenn::onnx {

void shorten_patterns(StoredGraph& graph, int opset, Context& context);

/// Tells where the tensors of a graph come from. Nodes that are added later are unknown to it.
class Origins {
 public:
  explicit Origins(const StoredGraph& graph);

  /// The node that computes a tensor, unless there is none or it has a shortcut.
  const StoredNode* node(const std::string& tensor) const;
  /// The same, if it has that operator, that many inputs and no attribute.
  const StoredNode* plain_node(const std::string& tensor, std::string_view operator_name,
                               std::size_t inputs) const;
  /// The tensor, if the file stores it and it is one finite number.
  const Tensor* stored_number(const std::string& tensor) const;
  /// A name like this one that no tensor had at first.
  std::string unused_name(std::string name) const;

 private:
  const StoredGraph& graph_;
  std::unordered_map<std::string, std::size_t> producers_;
  std::unordered_map<std::string, Tensor> numbers_;
};

// Each family of patterns has a file.
void shorten_activations(StoredGraph& graph, const Origins& origins);
void shorten_quantization(StoredGraph& graph, const Origins& origins);
void clamp_branches(StoredGraph& graph, const Origins& origins, int opset, Context& context);

}  // namespace provenn::onnx
