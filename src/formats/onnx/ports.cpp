#include "formats/onnx/ports.hpp"

#include <algorithm>

namespace provenn::onnx {
namespace {

const Shape& declared_shape(const Port& input) {
  const Type type = type_of(input.type_code);
  if (type != Type::float32 && type != Type::float64) {
    fail("the input `{}` has the type {}; export the model with float32 or float64 inputs",
         input.name, type_name(input.type_code));
  }
  if (!input.shape) fail("the input `{}` has no declared shape; export it with one", input.name);
  return *input.shape;
}

bool is_label(const Port& output) {
  const Type type = type_of(output.type_code);
  return type == Type::integer || type == Type::boolean || type_name(output.type_code) == "string";
}

std::string list_names(const std::vector<Port>& ports) {
  std::string text;
  for (const Port& port : ports) text += fmt::format("{}`{}`", text.empty() ? "" : ", ", port.name);
  return text;
}

}  // namespace

std::vector<Shape> resolve_input_shapes(const StoredGraph& graph,
                                        const std::vector<Shape>& expected,
                                        const std::string& source, Context& context) {
  if (graph.inputs.empty()) fail("the model has no inputs");
  std::vector<Shape> shapes;
  for (const Port& input : graph.inputs) {
    const std::size_t index = shapes.size();
    Shape shape = declared_shape(input);
    const bool is_given = index < expected.size() && expected[index].size() == shape.size();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      shape[axis] = is_given ? expected[index][axis] : 1;
      // The first axis is the batch, of which everybody expects 1.
      if (is_given || axis == 0) continue;
      const std::string& name = input.axis_names[axis];
      context.warn(
          fmt::format("{}: axis {}{} of the input `{}` has no fixed size, and is taken as 1",
                      source, axis, name.empty() ? "" : " (" + name + ")", input.name));
    }
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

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
