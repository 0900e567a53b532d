#include "formats/onnx/model.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <utility>

#include "formats/onnx/inlining.hpp"
#include "formats/onnx/storage.hpp"
#include "onnx_schema.pb.h"

namespace provenn::onnx {
namespace {

namespace fs = std::filesystem;
using schema::AttributeProto;
using schema::TensorProto;

template <typename Range>
std::vector<double> to_doubles(const Range& numbers) {
  return {numbers.begin(), numbers.end()};
}

/// The numbers of a tensor that stores them in the field for their type, and not as bytes.
std::vector<double> listed_numbers(const TensorProto& stored) {
  switch (stored.data_type()) {
    case TensorProto::FLOAT:
      return to_doubles(stored.float_data());
    case TensorProto::DOUBLE:
      return to_doubles(stored.double_data());
    case TensorProto::INT64:
      return to_doubles(stored.int64_data());
    case TensorProto::UINT32:
    case TensorProto::UINT64:
      return to_doubles(stored.uint64_data());
    case TensorProto::FLOAT16:
    case TensorProto::BFLOAT16: {
      std::string bytes;
      for (const std::uint32_t bits : stored.int32_data()) {
        bytes += {static_cast<char>(bits), static_cast<char>(bits >> 8U)};
      }
      return decode_numbers(bytes, stored.data_type());
    }
    default:
      return to_doubles(stored.int32_data());
  }
}

std::vector<double> stored_numbers(const TensorProto& stored, const fs::path& path,
                                   Context& context) {
  if (stored.data_location() == TensorProto::EXTERNAL) {
    std::map<std::string, std::string> entries;
    for (const auto& entry : stored.external_data()) entries[entry.key()] = entry.value();
    const Shape shape(stored.dims().begin(), stored.dims().end());
    const std::size_t size = stored_bytes(element_count(shape), stored.data_type());
    return decode_numbers(read_external_data(entries, size, path, context), stored.data_type());
  }
  return stored.has_raw_data() ? decode_numbers(stored.raw_data(), stored.data_type())
                               : listed_numbers(stored);
}

Tensor convert(const TensorProto& stored, const std::string& name, const fs::path& path,
               Context& context) try {
  const Type type = type_of(stored.data_type());
  // Strings and the like do no harm unless a node that is needed reads them.
  if (type == Type::other) return {.type = type};
  const Shape shape(stored.dims().begin(), stored.dims().end());
  const std::size_t count = element_count(shape);
  context.check();
  context.check_room(count * sizeof(double));
  std::vector<double> numbers =
      unpack_numbers(stored_numbers(stored, path, context), count, stored.data_type());
  if (numbers.size() != count) {
    fail("its shape {} needs {} numbers, but it holds {}", describe(shape), count, numbers.size());
  }
  const bool finite = std::ranges::all_of(numbers, [](double each) { return std::isfinite(each); });
  Tensor tensor = constant(shape, std::move(numbers), type);
  if (!finite) tensor.suspect = name.empty() ? "unnamed" : name;
  return tensor;
} catch (const InputError& error) {
  fail("tensor `{}`: {}", name, error.what());
}

StoredGraph convert(schema::GraphProto& stored, const fs::path& path, Context& context);

Subgraph with_captures(StoredGraph graph) {
  for (const Port& output : graph.outputs) graph.captures.insert(output.name);
  for (const StoredNode& node : graph.nodes) {
    graph.captures.insert(node.inputs.begin(), node.inputs.end());
    graph.captures.insert(node.captures.begin(), node.captures.end());
  }
  graph.captures.erase("");
  for (const Port& input : graph.inputs) graph.captures.erase(input.name);
  for (const auto& entry : graph.initializers) graph.captures.erase(entry.first);
  for (const StoredNode& node : graph.nodes) {
    for (const std::string& output : node.outputs) graph.captures.erase(output);
  }
  return std::make_shared<const StoredGraph>(std::move(graph));
}

Attribute convert(AttributeProto& stored, const StoredNode& node, const fs::path& path,
                  Context& context) {
  switch (stored.type()) {
    case AttributeProto::INT:
      return std::int64_t{stored.i()};
    case AttributeProto::FLOAT:
      return double{stored.f()};
    case AttributeProto::STRING:
      return stored.s();
    case AttributeProto::TENSOR:
      return convert(stored.t(), node.name, path, context);
    case AttributeProto::GRAPH:
      return with_captures(convert(*stored.mutable_g(), path, context));
    case AttributeProto::INTS:
      return Integers(stored.ints().begin(), stored.ints().end());
    case AttributeProto::FLOATS:
      return to_doubles(stored.floats());
    case AttributeProto::STRINGS:
      return std::vector<std::string>(stored.strings().begin(), stored.strings().end());
    default:
      return {};
  }
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// PyTorch's exporter notes the call that made a node, and its place, as in `: Agent/rnn:
/// torch.nn.modules.rnn.RNN/add: aten.add.Tensor`. A layer that it keeps whole ends in an operator
/// of the layer's own kind.
std::string unrolled_layer(const schema::NodeProto& stored) {
  std::string_view place;
  std::string_view call;
  for (const auto& note : stored.metadata_props()) {
    if (note.key() == "namespace") place = note.value();
    if (note.key() == "pkg.torch.onnx.stack_trace") call = note.value();
  }
  const auto has = [](std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [&](auto part) { return text.find(part) != std::string_view::npos; });
  };
  const bool is_recurrent = has(place, {".rnn.RNN/", ".rnn.GRU/", ".rnn.LSTM/"}) ||
                            has(call, {"_VF.rnn_relu(", "_VF.rnn_tanh(", "_VF.gru(", "_VF.lstm("});
  if (!is_recurrent || has(place, {": aten.rnn_", ": aten.gru", ": aten.lstm"})) return "";
  const std::string_view layer = place.substr(0, place.rfind('/'));
  const std::size_t start = layer.rfind('/') + 1;  // npos + 1 is 0.
  const std::string_view name = layer.substr(start, layer.find(':', start) - start);
  return std::string(name.empty() ? "RNN" : name);
}

StoredNode convert(schema::NodeProto& stored, const fs::path& path, Context& context) {
  StoredNode node;
  node.operator_name =
      (is_standard(stored.domain()) ? "" : stored.domain() + ".") + stored.op_type();
  node.inputs.assign(stored.input().begin(), stored.input().end());
  node.outputs.assign(stored.output().begin(), stored.output().end());
  node.name = stored.name().empty() && !node.outputs.empty() ? node.outputs[0] : stored.name();
  node.unrolled_layer = unrolled_layer(stored);
  for (AttributeProto& attribute : *stored.mutable_attribute()) {
    Attribute value = convert(attribute, node, path, context);
    if (const Subgraph* body = std::get_if<Subgraph>(&value)) {
      node.captures.insert((*body)->captures.begin(), (*body)->captures.end());
    }
    if (!node.attributes.emplace(attribute.name(), std::move(value)).second) {
      fail("node `{}` has the attribute `{}` twice", node.name, attribute.name());
    }
  }
  return node;
}

Port convert(const schema::ValueInfoProto& stored) {
  Port port;
  port.name = stored.name();
  const auto& type = stored.type().tensor_type();
  port.type_code = type.elem_type();
  if (!type.has_shape()) return port;
  Shape shape;
  for (const auto& axis : type.shape().dim()) {
    // Some exporters write 0 or -1 for an axis of any size.
    shape.push_back(axis.dim_value() > 0 ? axis.dim_value() : -1);
    port.axis_names.push_back(axis.dim_param());
  }
  port.shape = std::move(shape);
  return port;
}

StoredGraph convert(schema::GraphProto& stored, const fs::path& path, Context& context) {
  StoredGraph graph;
  if (stored.sparse_initializer_size() > 0) fail("sparse initializers are not supported");
  for (TensorProto& tensor : *stored.mutable_initializer()) {
    const std::string& name = tensor.name();
    if (!graph.initializers.emplace(name, convert(tensor, name, path, context)).second) {
      fail("the tensor `{}` is defined twice", name);
    }
    // Freed at once, so that the weights are not all held twice.
    std::string().swap(*tensor.mutable_raw_data());
  }
  for (const auto& input : stored.input()) {
    graph.listed_inputs.push_back(convert(input));
    if (!graph.initializers.contains(input.name())) graph.inputs.push_back(convert(input));
  }
  for (const auto& output : stored.output()) graph.outputs.push_back(convert(output));
  for (auto& node : *stored.mutable_node()) {
    context.check();
    graph.nodes.push_back(convert(node, path, context));
  }
  return graph;
}

int standard_opset(const schema::ModelProto& stored) {
  // If a model imports several versions, ONNX takes the highest.
  std::int64_t opset = 0;
  for (const auto& imported : stored.opset_import()) {
    if (is_standard(imported.domain())) opset = std::max<std::int64_t>(opset, imported.version());
  }
  if (opset >= oldest_opset && opset <= newest_opset) return static_cast<int>(opset);
  const auto depends_on_it = [](const auto& node) { return is_standard(node.domain()); };
  if (std::ranges::any_of(stored.graph().node(), depends_on_it)) {
    fail("the model uses opset {}; export it with an opset from {} to {}", opset, oldest_opset,
         newest_opset);
  }
  return 0;
}

}  // namespace

Model parse_model(std::string bytes, const fs::path& path, Context& context) {
  if (std::cmp_greater(bytes.size(), std::numeric_limits<int>::max())) {
    fail("an ONNX file holds at most 2 GiB; save the weights as external data");
  }
  context.check_room(bytes.size());
  schema::ModelProto stored;
  if (!stored.ParseFromString(bytes) || !stored.has_graph()) {
    fail("this is not an ONNX model, or it is cut off, damaged or nested too deeply");
  }
  std::string().swap(bytes);
  inline_functions(stored, context);
  return {standard_opset(stored), convert(*stored.mutable_graph(), path, context)};
}

}  // namespace provenn::onnx
