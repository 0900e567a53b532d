#include <algorithm>
#include <map>
#include <optional>

#include "formats/onnx/operators/quantization.hpp"
#include "formats/onnx/patterns.hpp"

namespace provenn::onnx {
namespace {

bool is_same_number(const Origins& origins, const std::string& a, const std::string& b) {
  const Tensor* first = origins.stored_number(a);
  const Tensor* second = origins.stored_number(b);
  return first != nullptr && second != nullptr && first->type == second->type &&
         first->numbers->exact(0) == second->numbers->exact(0);
}

// Each result of these operators is an element of their first input, or 0. So what was dequantized
// before them is still on the same grid and in range after them, and needs no rounding again.
bool is_on_its_grid(const StoredNode& quantizer, const Origins& origins) {
  constexpr std::string_view selecting_operators =
      " DepthToSpace Expand Flatten Gather GlobalMaxPool Identity MaxPool Relu Reshape Slice"
      " SpaceToDepth Split Squeeze Tile Transpose Unsqueeze ";
  constexpr int longest_chain = 16;
  const auto is_operator = [](const StoredNode& node, std::string_view name) {
    return node.operator_name.ends_with(name) && node.inputs.size() == 3;
  };
  if (!is_operator(quantizer, "QuantizeLinear")) return false;
  const StoredNode* node = origins.node(quantizer.inputs[0]);
  for (int i = 0; node != nullptr && i < longest_chain; ++i) {
    if (is_operator(*node, "DequantizeLinear")) {
      return is_same_number(origins, node->inputs[1], quantizer.inputs[1]) &&
             is_same_number(origins, node->inputs[2], quantizer.inputs[2]);
    }
    if (!is_listed_in(selecting_operators, node->operator_name) || node->inputs.empty()) break;
    node = origins.node(node->inputs[0]);
  }
  return false;
}

// A layer on dynamically quantized values computes (codes - zero) · weights, and multiplies that by
// the scale afterwards. The layer is linear, so the scale can go first, where it gives back the
// input but for a small residue. Bounds then keep the input apart from its scale.
class DynamicLayers {
 public:
  DynamicLayers(StoredGraph& graph, const Origins& origins) : graph_(graph), origins_(origins) {}

  void shorten() && {
    for (StoredNode& node : graph_.nodes) {
      if (node.operator_name == "com.microsoft.MatMulIntegerToFloat") shorten_fused(node);
      if (node.operator_name != "Mul" || node.inputs.size() != 2 || !node.attributes.empty())
        continue;
      if (!shorten_product(node, 0)) shorten_product(node, 1);
    }
    for (auto& [name, node] : added_) graph_.nodes.push_back(std::move(node));
  }

 private:
  const StoredNode* quantizer_of(const std::string& codes, const std::string& scale,
                                 const std::string& zero) const {
    const StoredNode* node = origins_.plain_node(codes, "DynamicQuantizeLinear", 1);
    const bool fits = node != nullptr && !scale.empty() && !zero.empty() &&
                      node->outputs == std::vector{codes, scale, zero};
    return fits ? node : nullptr;
  }

  /// Adds a copy of a node with an output of its own, unless that has been done.
  StoredNode& copy_of(const StoredNode& node) {
    const std::string name = origins_.unused_name(node.outputs.front() + " dequantized");
    StoredNode& copy = added_.try_emplace(node.outputs.front(), node).first->second;
    copy.outputs = {name};
    return copy;
  }

  std::string rounded_input(const StoredNode& quantizer) {
    StoredNode& copy = copy_of(quantizer);
    copy.shortcut = [](const Call& call) { return round_dynamically(call.builder, call.input(0)); };
    return copy.outputs.front();
  }

  void shorten_fused(StoredNode& node) {
    auto& inputs = node.inputs;
    const StoredNode* quantizer =
        inputs.size() > 4 ? quantizer_of(inputs[0], inputs[2], inputs[4]) : nullptr;
    if (quantizer == nullptr) return;
    inputs[0] = rounded_input(*quantizer);
    inputs[2] = inputs[4] = "";
    node.shortcut = [](const Call& call) {
      return times_quantized_matrix(call, call.input(0), {.scale = 3, .zero = 5, .bias = 6});
    };
  }

  /// The layer whose integers a tensor is cast from.
  const StoredNode* layer_behind(const std::string& tensor) const {
    const StoredNode* cast = origins_.node(tensor);
    if (cast == nullptr || cast->operator_name != "Cast" || cast->inputs.size() != 1)
      return nullptr;
    const auto to = cast->attributes.find("to");
    const auto* code =
        to == cast->attributes.end() ? nullptr : std::get_if<std::int64_t>(&to->second);
    const StoredNode* layer = origins_.node(cast->inputs.front());
    const bool fits = code != nullptr && type_of(*code) == Type::float32 && layer != nullptr &&
                      is_listed_in(" ConvInteger MatMulInteger ", layer->operator_name) &&
                      layer->inputs.size() > 2 && layer->outputs.size() == 1;
    return fits ? layer : nullptr;
  }

  /// Mul(Cast(layer), Mul(scale, scale of the weights)), with the cast on the given side.
  bool shorten_product(StoredNode& product, std::size_t side) {
    const StoredNode* layer = layer_behind(product.inputs[side]);
    const StoredNode* scales = origins_.plain_node(product.inputs[1 - side], "Mul", 2);
    if (layer == nullptr || scales == nullptr) return false;
    for (const std::size_t own : {0, 1}) {
      const StoredNode* quantizer =
          quantizer_of(layer->inputs[0], scales->inputs[own], layer->inputs[2]);
      if (quantizer == nullptr) continue;
      StoredNode& copy = copy_of(*layer);
      copy.inputs[0] = rounded_input(*quantizer);
      copy.inputs[2] = "";
      copy.shortcut = layer->operator_name == "ConvInteger" ? shifted_convolution : shifted_product;
      product.inputs = {copy.outputs.front(), scales->inputs[1 - own]};
      return true;
    }
    return false;
  }

  StoredGraph& graph_;
  const Origins& origins_;
  std::map<std::string, StoredNode> added_;  ///< By the first output of the node that was copied.
};

}  // namespace

void shorten_quantization(StoredGraph& graph, const Origins& origins) {
  for (StoredNode& node : graph.nodes) {
    if (!is_on_its_grid(node, origins)) continue;
    node.shortcut = [](const Call& call) {
      return codes_on_grid(call.builder, call.input(0), grid_at(call, 1, 2));
    };
  }
  DynamicLayers(graph, origins).shorten();
}

}  // namespace provenn::onnx
