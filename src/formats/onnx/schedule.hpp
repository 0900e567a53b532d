#pragma once

#include <vector>

#include "formats/onnx/model.hpp"

namespace provenn::onnx {

/// The nodes that `outputs` depend on, each after those that it reads from, and otherwise in the
/// file's order. Refuses cycles, and tensors that are defined twice or never.
std::vector<const StoredNode*> schedule(const StoredGraph& graph, const std::vector<Port>& outputs);

}  // namespace provenn::onnx
