#include "formats/onnx/lowering.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "formats/onnx/case_interpreter.hpp"
#include "formats/onnx/float32_audit.hpp"
#include "formats/onnx/interpreter.hpp"
#include "formats/onnx/masks.hpp"
#include "formats/onnx/patterns.hpp"
#include "formats/onnx/ports.hpp"
#include "formats/onnx/schedule.hpp"
#include "model/domain.hpp"
#include "model/facts.hpp"

namespace provenn::onnx {
namespace {

TensorInfo describe_tensor(const std::string& name, const Tensor& tensor, Values values) {
  return {
      .name = name,
      .shape = tensor.shape,
      .type = std::string(name_of(tensor.type == Type::half ? Type::float32 : tensor.type)),
      .values = std::move(values),
      .integers = is_discrete(tensor.type) ? std::optional(range_of(tensor.type)) : std::nullopt};
}

/// An index or a label beside a node's other results costs nodes of its own, so it loses its name
/// unless something reads it.
void drop_unread_labels(StoredGraph& graph, const std::vector<const StoredNode*>& needed,
                        const std::vector<Port>& outputs) {
  std::set<std::string> read;
  for (const Port& output : outputs) read.insert(output.name);
  for (const StoredNode* node : needed) {
    read.insert(node->inputs.begin(), node->inputs.end());
    read.insert(node->captures.begin(), node->captures.end());
  }
  for (StoredNode& node : graph.nodes) {
    const bool is_classifier = node.operator_name == "ai.onnx.ml.LinearClassifier";
    if (node.outputs.size() != 2 ||
        (!is_classifier && !is_listed_in(" MaxPool TopK ", node.operator_name)))
      continue;
    std::string& label = node.outputs[is_classifier ? 0 : 1];
    if (!read.contains(label)) label.clear();
  }
}

class Lowering {
 public:
  Lowering(Model model, Context& context)
      : stored_(std::move(model.graph)),
        builder_(*graph_, context),
        interpreter_(model.opset, builder_) {
    network_.format = "onnx";
    network_.opset = model.opset;
  }

  NetworkFile run(const NetworkOptions& options, const std::string& source) && {
    Context& context = builder_.context();
    const std::vector<Port> outputs = choose_ports(options.sizes, source);
    builder_.keeps_products_whole = options.whole_products;
    shorten_patterns(stored_, network_.opset, context);
    const std::vector<const StoredNode*> nodes = schedule(stored_, outputs);
    drop_unread_labels(stored_, nodes, outputs);
    tensors_ = std::move(stored_.initializers);
    add_inputs(resolve_input_shapes(stored_, options.sizes, source, context));
    for (const StoredNode* node : nodes) {
      if (options.only_order && outputs.size() == 1 && keeps_order(*node, outputs.front().name)) {
        tensors_[outputs.front().name] = tensors_.at(node->inputs.front());
      } else {
        visit(*node);
      }
    }
    network_.neuron_counts = interpreter_.neuron_counts();
    if (network_.float32_obstacle.empty())
      network_.float32_obstacle = interpreter_.float32_obstacle();

    for (const Port& output : outputs) {
      network_.outputs.push_back(network_.unsupported.empty()
                                     ? add_output(output.name)
                                     : TensorInfo{.name = output.name,
                                                  .shape = output.shape.value_or(Shape{}),
                                                  .type = type_name(output.type_code)});
    }
    if (!network_.unsupported.empty()) return std::move(network_);
    for (auto& [name, tensor] : tensors_) {
      if (tensor.is_constant() || tensor.type == Type::other || holds_marks(tensor)) continue;
      network_.tensors[name] = describe_tensor(name, tensor, std::move(tensor.values));
    }
    // Integer inputs do not tell which type the model computes in.
    if (std::ranges::all_of(network_.inputs,
                            [](const auto& input) { return input.integers.has_value(); }))
      graph_->float64 = !interpreter_.computes_in(Type::float32);
    if (!interpreter_.mixes_types()) network_.own_type = graph_->float64 ? "float64" : "float32";
    graph_->overflows_as_run = std::ranges::all_of(network_.operator_counts, [](const auto& count) {
      return overflows_as_lowered(count.first);
    });
    find_limits(*graph_, context);
    network_.graph = graph_;
    return std::move(network_);
  }

 private:
  /// Labels, and inputs that have an initializer, take part if the question declares all of them.
  std::vector<Port> choose_ports(const InputSizes& sizes, const std::string& source) {
    if (sizes.shapes.size() > stored_.inputs.size() &&
        sizes.shapes.size() == stored_.listed_inputs.size()) {
      stored_.inputs = stored_.listed_inputs;
      for (const Port& input : stored_.inputs) stored_.initializers.erase(input.name);
      network_.has_optional_ports = true;
    }
    if (sizes.outputs == 0 || sizes.outputs != stored_.outputs.size())
      return numeric_outputs(stored_, source, builder_.context());
    network_.has_optional_ports |= std::ranges::any_of(stored_.outputs, is_label);
    return stored_.outputs;
  }

  void add_inputs(const std::vector<Shape>& shapes) {
    graph_->float64 = true;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Port& port = stored_.inputs[i];
      for (std::size_t axis = 0; axis < shapes[i].size(); ++axis) {
        network_.has_open_axes |= declared_shape(port)[axis] < 0 && !is_batch_axis(port, axis);
      }
      builder_.make_room(shapes[i]);
      const Tensor input{.shape = shapes[i],
                         .type = type_of(port.type_code),
                         .values = graph_->add_inputs(element_count(shapes[i]))};
      if (is_discrete(input.type))
        builder_.facts().declare(input.values, {range_of(input.type), true});
      if (input.type == Type::float32) {
        graph_->float64 = false;
      } else {
        network_.float32_obstacle =
            fmt::format("the input `{}` has the type {}", port.name, name_of(input.type));
      }
      network_.inputs.push_back(describe_tensor(port.name, input, input.values));
      tensors_[port.name] = input;
    }
  }

  /// Whether the node computes the output, and leaves the order of its elements as it was.
  bool keeps_order(const StoredNode& node, const std::string& output) const {
    if (node.outputs != std::vector{output} || node.inputs.size() != 1) return false;
    if (!tensors_.contains(node.inputs.front())) return false;
    if (is_masked(tensors_.at(node.inputs.front()))) return false;
    if (node.operator_name == "Sigmoid" || node.operator_name == "Tanh") return true;
    if (node.operator_name != "Softmax" && node.operator_name != "LogSoftmax") return false;

    // A softmax keeps the order only if its one axis holds all the values.
    const Shape& shape = tensors_.at(node.inputs.front()).shape;
    const auto given = node.attributes.find("axis");
    std::int64_t axis = network_.opset >= 13 ? -1 : 1;
    if (given != node.attributes.end()) {
      if (!std::holds_alternative<std::int64_t>(given->second)) return false;
      axis = std::get<std::int64_t>(given->second);
    }
    if (axis < 0) axis += std::ssize(shape);
    return axis >= 0 && axis < std::ssize(shape) &&
           std::cmp_equal(shape[axis], element_count(shape));
  }

  /// An output may have become an input only because the model is taken to be defined. A condition
  /// on it would then shrink the region in which that is checked, so it gets values of its own.
  Values apart_from_inputs(Values values) {
    const auto is_input = [&](Value value) { return value < graph_->inputs().size(); };
    if (std::ranges::none_of(values, is_input) || domain_conditions(*graph_).empty()) return values;
    Values zeros(values.size(), graph_->zero());
    return graph_->add_binary(Operation::add, std::move(values), std::move(zeros));
  }

  TensorInfo add_output(const std::string& name) {
    cases_.merge(name, tensors_);
    const Tensor& tensor = tensors_.at(name);
    if (tensor.type == Type::other) fail("the output `{}` is not a tensor of numbers", name);
    if (holds_marks(tensor)) {
      fail("the output `{}` holds minus infinity or NaN, which a mask left there{}", name,
           tensor.suspect.empty() ? "" : fmt::format("; see the tensor `{}`", tensor.suspect));
    }
    const Values values = apart_from_inputs(builder_.values_of(tensor));
    graph_->outputs.insert(graph_->outputs.end(), values.begin(), values.end());
    return describe_tensor(name, tensor, values);
  }

  void visit(const StoredNode& node) {
    ++network_.operator_counts[node.operator_name];
    try {
      cases_.run(node, tensors_);
    } catch (const Unsupported& error) {
      network_.unsupported.push_back({node.operator_name, node.name, error.what()});
    } catch (const InputError& error) {
      throw InputError(at_node(node, error));
    }
  }

  StoredGraph stored_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Builder builder_;
  Interpreter interpreter_;
  CaseInterpreter cases_{interpreter_, builder_};
  Scope tensors_;
  NetworkFile network_;
};

}  // namespace

NetworkFile lower_model(Model model, const std::string& source, const NetworkOptions& options,
                        Context& context) {
  return Lowering(std::move(model), context).run(options, source);
}

NetworkFile read_onnx(std::string bytes, const std::filesystem::path& path,
                      const NetworkOptions& options, Context& context) {
  try {
    return lower_model(parse_model(std::move(bytes), path, context), path.string(), options,
                       context);
  } catch (const InputError& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace provenn::onnx
