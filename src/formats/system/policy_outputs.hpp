#pragma once

#include <string>
#include <vector>

#include "formats/onnx/model.hpp"
#include "formats/system/agent.hpp"

// The outputs of an exported policy: an action that an ArgMax picks, beside a value and a
// log-probability that only training needs. No graph computes an ArgMax, so the graph ends at its
// scores, and the system's own `argmax` picks among them.
namespace provenn::systems {

/// Whether an output is an index from an ArgMax or an ArgMin that a system should get. That is not
/// so beside real outputs of which none needs it, as in a classifier: version 1 of the language
/// numbers those alone.
bool gives_indices(const onnx::StoredGraph& graph);

struct LoweredPolicy {
  Agent agent;
  NetworkFile network;  ///< Only its `tensors`, whose values are not those of the agent's graph.
};

/// Lowers these outputs of a model with no memory. One that needs an unsupported node gets a
/// refusal, and leaves the others usable.
LoweredPolicy lower_policy(const onnx::Model& model, const std::vector<onnx::Port>& outputs,
                           const std::string& source, Context& context);

}  // namespace provenn::systems
