#include "formats/onnx/lowering.hpp"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "formats/onnx/operators.hpp"
#include "formats/onnx/ports.hpp"
#include "formats/onnx/schedule.hpp"

namespace provenn::onnx {
namespace {

std::string why_unsupported(std::string_view name) {
  std::string reason = "this operator is not supported";
  if (name.starts_with("Random") || name == "Multinomial" || name == "Bernoulli") {
    reason += ": it makes the output random; export the deterministic part of the model";
  } else if (name == "ArgMax" || name == "ArgMin" || name == "TopK") {
    reason += "; export the scores, and compare them in the specification";
  } else if (name == "If" || name == "Loop" || name == "Scan") {
    reason += "; export the model with fixed shapes and its control flow unrolled";
  } else if (name.find("Quantize") != std::string_view::npos || name.starts_with("QLinear")) {
    reason += "; export the model before it is quantized";
  }
  return reason;
}

const Operator& find_operator(const Operators& operators, const StoredNode& node) {
  const auto found = std::ranges::find(operators, node.operator_name, &Operator::name);
  if (found == operators.end()) throw Unsupported(why_unsupported(node.operator_name));
  for (const auto& [name, value] : node.attributes) {
    const std::string known = fmt::format(" {} ", found->attributes);
    if (name.empty() || known.find(" " + name + " ") == std::string::npos) {
      fail<Unsupported>("the attribute `{}` is not supported", name);
    }
  }
  if (node.inputs.size() > found->most_inputs) {
    fail("it has {} inputs, but takes at most {}", node.inputs.size(), found->most_inputs);
  }
  return *found;
}

TensorInfo describe_tensor(const std::string& name, const Tensor& tensor, Values values) {
  return {.name = name,
          .shape = tensor.shape,
          .type = tensor.type == Type::float64 ? "float64" : "float32",
          .values = std::move(values)};
}

class Lowering {
 public:
  Lowering(Model model, Context& context) : model_(std::move(model)), builder_(*graph_, context) {}

  NetworkFile run(const NetworkOptions& options, const std::string& source) && {
    Context& context = builder_.context();
    network_.format = "onnx";
    network_.opset = model_.opset;
    const std::vector<Port> outputs = numeric_outputs(model_, source, context);
    const std::vector<const StoredNode*> nodes = schedule(model_, outputs);
    tensors_ = std::move(model_.initializers);
    add_inputs(resolve_input_shapes(model_, options.input_shapes, source, context));
    for (const StoredNode* node : nodes) visit(*node);

    for (const Port& output : outputs) {
      network_.outputs.push_back(network_.unsupported.empty()
                                     ? add_output(output.name)
                                     : TensorInfo{.name = output.name,
                                                  .shape = output.shape.value_or(Shape{}),
                                                  .type = type_name(output.type_code)});
    }
    if (!network_.unsupported.empty()) return std::move(network_);
    for (auto& [name, tensor] : tensors_) {
      if (tensor.is_constant() || tensor.type == Type::other) continue;
      network_.tensors[name] = describe_tensor(name, tensor, std::move(tensor.values));
    }
    network_.graph = graph_;
    return std::move(network_);
  }

 private:
  void add_inputs(const std::vector<Shape>& shapes) {
    graph_->float64 = true;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Port& port = model_.inputs[i];
      builder_.make_room(shapes[i]);
      const Tensor input{.shape = shapes[i],
                         .type = type_of(port.type_code),
                         .values = graph_->add_inputs(element_count(shapes[i]))};
      if (input.type != Type::float64) graph_->float64 = false;
      network_.inputs.push_back(describe_tensor(port.name, input, input.values));
      tensors_[port.name] = input;
    }
  }

  TensorInfo add_output(const std::string& name) {
    const Tensor& tensor = tensors_.at(name);
    if (tensor.type == Type::other) fail("the output `{}` is not a tensor of real numbers", name);
    const Values values = builder_.values_of(tensor);
    graph_->outputs.insert(graph_->outputs.end(), values.begin(), values.end());
    return describe_tensor(name, tensor, values);
  }

  void visit(const StoredNode& node) {
    builder_.context().check();
    ++network_.operator_counts[node.operator_name];
    try {
      lower(node);
    } catch (const Unsupported& error) {
      network_.unsupported.push_back({node.operator_name, node.name, error.what()});
    } catch (const InputError& error) {
      fail("node `{}` ({}): {}", node.name, node.operator_name, error.what());
    }
  }

  void lower(const StoredNode& node) {
    const Operator& definition = find_operator(operators_, node);
    Call call{node, {}, model_.opset, builder_, network_.neuron_counts};
    for (const std::string& name : node.inputs) {
      // Behind an unsupported node, only the names of operators and attributes can be checked.
      if (!name.empty() && !tensors_.contains(name)) return;
      call.inputs.push_back(name.empty() ? nullptr : &tensors_.at(name));
      if (!name.empty() && call.inputs.back()->type == Type::other) {
        fail<Unsupported>("its input `{}` is text, indices, a mask or of an unsupported type",
                          name);
      }
    }
    Tensors results = definition.lower(call);
    results.resize(node.outputs.size(), {.type = Type::other});
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!node.outputs[i].empty()) tensors_[node.outputs[i]] = std::move(results[i]);
    }
  }

  Model model_;
  Operators operators_ = all_operators();
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Builder builder_;
  std::map<std::string, Tensor> tensors_;
  NetworkFile network_;
};

}  // namespace

NetworkFile read_onnx(std::string bytes, const std::filesystem::path& path,
                      const NetworkOptions& options, Context& context) {
  try {
    return Lowering(parse_model(std::move(bytes), path, context), context)
        .run(options, path.string());
  } catch (const InputError& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace provenn::onnx
