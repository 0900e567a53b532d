#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"

namespace provenn {

using Shape = std::vector<std::int64_t>;

struct TensorInfo {
  std::string name{};
  Shape shape{};       ///< With symbolic axes resolved.
  std::string type{};  ///< `float32` or `float64`; `real` in a .nnet file.
  Values values{};     ///< Row-major.
};

struct UnsupportedNode {
  std::string operator_name;
  std::string node;
  std::string reason;
};

struct NetworkFile {
  /// Its inputs and outputs are those of the tensors below, one after another.
  std::shared_ptr<const Graph> graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// By ONNX name, every tensor between the inputs and the outputs, those included.
  std::map<std::string, TensorInfo, std::less<>> tensors;

  std::string format;  ///< `onnx` or `nnet`.
  int opset = 0;       ///< Of the standard ONNX operators; 0 in a .nnet file.
  std::map<std::string, std::size_t> operator_counts;
  std::map<std::string, std::size_t> neuron_counts;  ///< By activation, such as `Relu`.
  std::vector<UnsupportedNode> unsupported;          ///< Only ever filled by `inspect_network`.
  /// Why the graph cannot stand for float32 inference of the model; empty if it can.
  std::string float32_obstacle;
};

struct NetworkOptions {
  /// Apply a .nnet file's header: clip and normalise the inputs, and scale the outputs back.
  bool nnet_scaling = false;
  /// The shapes that the caller expects of the first inputs. They only give sizes to symbolic axes,
  /// which are otherwise 1; a shape of another rank than the input's is passed over.
  std::vector<Shape> input_shapes{};
  /// Only the order of the outputs matters, so a last node that keeps it, as Softmax does, may go.
  bool only_order = false;
};

/// Reads ONNX or .nnet, gzipped or not. Throws `InputError` for all that is wrong or unsupported.
NetworkFile read_network(const std::filesystem::path& path, const NetworkOptions& options,
                         Context& context);

/// The same for the unpacked bytes of a file, which need not exist.
NetworkFile parse_network(std::string bytes, const std::filesystem::path& path,
                          const NetworkOptions& options, Context& context);

/// As `read_network`, but lists the unsupported nodes instead of throwing at the first. If there
/// are any, `graph` is null, the outputs have their declared shapes (-1 for an unknown axis) and no
/// values, and the neuron counts cover only what could be reached.
NetworkFile inspect_network(const std::filesystem::path& path, const NetworkOptions& options,
                            Context& context);

/// The names of the ONNX operators that can be read, sorted.
std::vector<std::string> supported_operators();

inline constexpr int oldest_opset = 6;
inline constexpr int newest_opset = 29;

}  // namespace provenn
