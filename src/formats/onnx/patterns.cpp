#include "formats/onnx/patterns.hpp"

#include <algorithm>
#include <cmath>

namespace provenn::onnx {
namespace {

/// What a `Constant` node holds, if that may be one number.
std::optional<Tensor> number_held_by(const StoredNode& node) {
  if (node.operator_name != "Constant" || node.attributes.size() != 1) return std::nullopt;
  const auto& [name, value] = *node.attributes.begin();
  if (name == "value" && std::holds_alternative<Tensor>(value)) return std::get<Tensor>(value);
  if (name == "value_float" && std::holds_alternative<double>(value))
    return scalar(std::get<double>(value));
  return std::nullopt;
}

}  // namespace

void shorten_patterns(StoredGraph& graph, int opset, Context& context) {
  const Origins origins(graph);
  shorten_activations(graph, origins);
  shorten_quantization(graph, origins);
  clamp_branches(graph, origins, opset, context);
}

Origins::Origins(const StoredGraph& graph) : graph_(graph) {
  const auto note = [&](const std::string& name, const Tensor& tensor) {
    if (tensor.is_constant() && tensor.size() == 1 && std::isfinite(tensor.numbers->nearest()[0]))
      numbers_.emplace(name, tensor);
  };
  for (const auto& [name, tensor] : graph.initializers) note(name, tensor);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const StoredNode& node = graph.nodes[i];
    for (const std::string& output : node.outputs) producers_.emplace(output, i);
    const std::optional<Tensor> held = number_held_by(node);
    if (held && !node.outputs.empty()) note(node.outputs.front(), *held);
  }
  for (const Port& input : graph.inputs) numbers_.erase(input.name);
  producers_.erase("");
  numbers_.erase("");
}

const StoredNode* Origins::node(const std::string& tensor) const {
  const auto found = producers_.find(tensor);
  if (found == producers_.end()) return nullptr;
  const StoredNode& producer = graph_.nodes[found->second];
  return producer.shortcut ? nullptr : &producer;
}

const StoredNode* Origins::plain_node(const std::string& tensor, std::string_view operator_name,
                                      std::size_t inputs) const {
  const StoredNode* producer = node(tensor);
  const bool fits = producer != nullptr && producer->operator_name == operator_name &&
                    producer->inputs.size() == inputs && producer->attributes.empty();
  return fits ? producer : nullptr;
}

const Tensor* Origins::stored_number(const std::string& tensor) const {
  const auto found = numbers_.find(tensor);
  return found == numbers_.end() ? nullptr : &found->second;
}

std::string Origins::unused_name(std::string name) const {
  while (producers_.contains(name) || graph_.initializers.contains(name) ||
         std::ranges::count(graph_.inputs, name, &Port::name) > 0) {
    name += '\'';
  }
  return name;
}

}  // namespace provenn::onnx
