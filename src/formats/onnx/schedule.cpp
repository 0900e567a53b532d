#include "formats/onnx/schedule.hpp"

#include <cstddef>
#include <functional>
#include <queue>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace provenn::onnx {
namespace {

/// For each tensor, the node that computes it; null for an input, an initializer or a capture.
using Producers = std::unordered_map<std::string_view, const StoredNode*>;

Producers find_producers(const StoredGraph& graph) {
  Producers producers;
  const auto define = [&](const std::string& name, const StoredNode* node) {
    if (!name.empty() && !producers.emplace(name, node).second) {
      fail("the tensor `{}` is defined twice", name);
    }
  };
  for (const Port& input : graph.inputs) define(input.name, nullptr);
  for (const std::string& capture : graph.captures) define(capture, nullptr);
  for (const auto& entry : graph.initializers) define(entry.first, nullptr);
  for (const StoredNode& node : graph.nodes) {
    for (const std::string& output : node.outputs) define(output, &node);
  }
  return producers;
}

struct Dependencies {
  bool needed = false;
  std::size_t awaited = 0;
  std::vector<const StoredNode*> readers;
};

}  // namespace

std::vector<const StoredNode*> schedule(const StoredGraph& graph,
                                        const std::vector<Port>& outputs) {
  const Producers producers = find_producers(graph);
  std::vector<Dependencies> dependencies(graph.nodes.size());
  const auto of = [&](const StoredNode* node) -> Dependencies& {
    return dependencies[node - graph.nodes.data()];
  };

  std::vector<const StoredNode*> needed;
  const auto need = [&](const StoredNode* node) {
    if (node != nullptr && !std::exchange(of(node).needed, true)) needed.push_back(node);
  };
  for (const Port& output : outputs) {
    if (!producers.contains(output.name)) fail("nothing computes the output `{}`", output.name);
    need(producers.at(output.name));
  }
  // The nodes lie in one array, so the lowest address is the first in the file.
  std::priority_queue<const StoredNode*, std::vector<const StoredNode*>, std::greater<>> ready;
  for (std::size_t next = 0; next < needed.size();) {
    const StoredNode* node = needed[next++];
    std::vector<std::string> inputs = node->inputs;
    inputs.insert(inputs.end(), node->captures.begin(), node->captures.end());
    for (const std::string& input : inputs) {
      if (input.empty()) continue;
      if (!producers.contains(input)) {
        fail("node `{}` ({}): nothing defines its input `{}`", node->name, node->operator_name,
             input);
      }
      if (const StoredNode* producer = producers.at(input)) {
        need(producer);
        of(producer).readers.push_back(node);
        ++of(node).awaited;
      }
    }
    if (of(node).awaited == 0) ready.push(node);
  }

  std::vector<const StoredNode*> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const StoredNode* reader : of(order.back()).readers) {
      if (--of(reader).awaited == 0) ready.push(reader);
    }
  }
  for (const StoredNode& node : graph.nodes) {
    if (of(&node).awaited > 0) {
      fail("node `{}` ({}) depends on a cycle of nodes", node.name, node.operator_name);
    }
  }
  return order;
}

}  // namespace provenn::onnx
