#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "formats/network.hpp"
#include "model/graph.hpp"

namespace provenn::systems {

/// A network as a system calls it.
struct Agent {
  /// One number that a call gives, made of `count` outputs of the graph from `first` on.
  struct Number {
    /// The two argmaxes differ in which index wins a tie. An absent number only holds its place.
    enum class Kind : std::uint8_t { output, first_argmax, last_argmax, absent };

    Kind kind = Kind::output;
    std::size_t first = 0;
    std::size_t count = 0;
  };
  /// One of the model's output tensors.
  struct Part {
    std::string name{};
    std::vector<Number> numbers{};
    std::string refusal{};  ///< Why a system cannot read it; empty if it can.
  };

  /// One time step. If it remembers, the last of its inputs and of its outputs are the memory.
  std::shared_ptr<const Graph> graph{};
  /// Before the first step.
  std::vector<Rational> memory{};
  /// Of a .nnet file whose units are still to be chosen.
  std::optional<PhysicalReading> physical{};
  /// If there are none, a call gives the graph's outputs as they are, and the graph is never cut.
  /// An agent that remembers has none.
  std::vector<Part> parts{};

  std::size_t inputs() const { return graph->inputs().size() - memory.size(); }
  std::size_t outputs() const { return graph->outputs.size() - memory.size(); }
  /// What a call gives.
  std::vector<Number> numbers() const;

  /// The agent with no more of its graph than these parts need, and the others absent.
  Agent only(const std::set<std::size_t>& kept) const;

  /// The graph's outputs and then the memory after these steps' inputs, in doubles. Before each
  /// step, the memory is moved by the share `error`.
  std::vector<double> run(const std::vector<std::vector<double>>& steps, Context& context,
                          double error = 0) const;
};

/// Reads ONNX or .nnet. A model with one input and an RNN, GRU or LSTM operator remembers.
/// Throws `InputError` for one that cannot be called one time step at a time.
Agent read_agent(const std::filesystem::path& path, NnetScaling scaling, Context& context);

}  // namespace provenn::systems
