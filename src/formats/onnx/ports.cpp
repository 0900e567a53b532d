#include "formats/onnx/ports.hpp"

#include <algorithm>

namespace provenn::onnx {
namespace {

bool is_label(const Port& output) {
  const Type type = type_of(output.type_code);
  return is_integer(type) || type == Type::boolean || type_name(output.type_code) == "string";
}

std::string list_names(const std::vector<Port>& ports) {
  std::string text;
  for (const Port& port : ports) text += fmt::format("{}`{}`", text.empty() ? "" : ", ", port.name);
  return text;
}

}  // namespace

std::vector<Port> numeric_outputs(const StoredGraph& graph, const std::string& source,
                                  Context& context) {
  if (graph.outputs.empty()) fail("the model has no outputs");
  std::vector<Port> numeric;
  std::vector<Port> labels;
  for (const Port& output : graph.outputs) (is_label(output) ? labels : numeric).push_back(output);
  // Lowering the labels then names the node that stands in the way.
  if (numeric.empty()) return labels;
  if (!labels.empty()) {
    context.warn(
        fmt::format("{}: the label output {} is left out; Y_0, Y_1, ... number the elements of {}",
                    source, list_names(labels), list_names(numeric)));
  }
  return numeric;
}

}  // namespace provenn::onnx
