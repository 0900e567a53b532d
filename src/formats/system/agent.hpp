#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"

namespace provenn::systems {

/// A network as a system calls it.
struct Agent {
  /// One time step. If it remembers, the last of its inputs and of its outputs are the memory.
  std::shared_ptr<const Graph> graph{};
  /// Before the first step.
  std::vector<Rational> memory{};

  std::size_t inputs() const { return graph->inputs().size() - memory.size(); }
  std::size_t outputs() const { return graph->outputs.size() - memory.size(); }
};

/// Reads ONNX or .nnet. A model with one input and an RNN, GRU or LSTM operator remembers.
Agent read_agent(const std::filesystem::path& path, Context& context);

}  // namespace provenn::systems
