#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "base/context.hpp"
#include "formats/network.hpp"
#include "model/graph.hpp"

namespace provenn::systems {

/// A network as a system calls it.
struct Agent {
  /// One time step. If it remembers, the last of its inputs and of its outputs are the memory.
  std::shared_ptr<const Graph> graph{};
  /// Before the first step.
  std::vector<Rational> memory{};
  /// Of a .nnet file whose units are still to be chosen.
  std::optional<PhysicalReading> physical{};

  std::size_t inputs() const { return graph->inputs().size() - memory.size(); }
  std::size_t outputs() const { return graph->outputs.size() - memory.size(); }

  /// The outputs and then the memory after these steps' inputs, in doubles. Before each step, the
  /// memory is moved by the share `error`.
  std::vector<double> run(const std::vector<std::vector<double>>& steps, Context& context,
                          double error = 0) const;
};

/// Reads ONNX or .nnet. A model with one input and an RNN, GRU or LSTM operator remembers.
/// Throws `InputError` for one that cannot be called one time step at a time.
Agent read_agent(const std::filesystem::path& path, NnetScaling scaling, Context& context);

}  // namespace provenn::systems
