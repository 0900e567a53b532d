#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/context.hpp"
#include "formats/onnx/tensor.hpp"

// An ONNX file in plain types, which keeps Protocol Buffers out of every other file.
namespace provenn::onnx {

struct Call;
struct StoredGraph;
using Subgraph = std::shared_ptr<const StoredGraph>;

/// Holds nothing for the kinds that no supported operator takes, such as sparse tensors.
using Attribute = std::variant<std::monostate, std::int64_t, double, std::string, Tensor, Integers,
                               std::vector<double>, std::vector<std::string>, Subgraph>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct StoredNode {
  std::string operator_name;        ///< With its domain, unless standard: `ai.onnx.ml.Scaler`.
  std::string name;                 ///< A node with no name has its first output's.
  std::vector<std::string> inputs;  ///< An empty name marks an optional input that is left out.
  std::vector<std::string> outputs;
  Attributes attributes;
  std::set<std::string> captures;  ///< The outer tensors that its subgraphs read.
  /// The recurrent layer that the exporter has unrolled into this node among others, if it says so.
  std::string unrolled_layer;
  /// Where the node ends a known pattern, this lowers it in its operator's place; see patterns.hpp.
  std::function<Tensor(const Call&)> shortcut;
};

/// An input or an output of a graph, as declared.
struct Port {
  std::string name;
  std::int64_t type_code = 0;           ///< It is 0 unless the port is a tensor.
  std::optional<Shape> shape;           ///< With -1 for a symbolic axis.
  std::vector<std::string> axis_names;  ///< One for each axis, and empty where it has none.
};

struct StoredGraph {
  std::vector<Port> inputs;  ///< Without the initializers that some exporters list among them.
  std::vector<Port> listed_inputs;  ///< With them.
  std::vector<Port> outputs;
  std::map<std::string, Tensor> initializers;
  std::vector<StoredNode> nodes;
  /// The tensors that a subgraph reads from the graphs around it.
  std::set<std::string> captures;
};

struct Model {
  int opset = 0;
  StoredGraph graph;
};

/// External data is looked for beside `path`.
Model parse_model(std::string bytes, const std::filesystem::path& path, Context& context);

}  // namespace provenn::onnx
