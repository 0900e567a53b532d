#include "formats/system/policy_outputs.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "formats/onnx/interpreter.hpp"
#include "formats/onnx/layout.hpp"
#include "formats/onnx/masks.hpp"
#include "formats/onnx/ports.hpp"
#include "formats/onnx/schedule.hpp"
#include "model/cut_out.hpp"
#include "model/order.hpp"

namespace provenn::systems {
namespace {

bool picks_index(const onnx::StoredNode& node) {
  return onnx::is_listed_in(" ArgMax ArgMin ", node.operator_name);
}

/// Whether each number that the node gives is one that it was given.
bool moves_numbers(const onnx::StoredNode& node) {
  return onnx::is_listed_in(
      " Cast Concat Expand Flatten Gather Identity Reshape Slice Split Squeeze Transpose "
      "Unsqueeze ",
      node.operator_name);
}

/// Whether the node can pass indices on without computing with them.
bool passes_indices_on(const onnx::Call& call) {
  const auto is_integer = [](const onnx::Tensor* input) {
    return input != nullptr && onnx::is_integer(input->type);
  };
  const auto is_computed = [](const onnx::Tensor* input) {
    return input != nullptr && !input->is_constant();
  };
  // Joined with an index, an integer would lose its type, and with it its way of dividing.
  if (call.is_one_of(" Concat ")) return std::ranges::none_of(call.inputs, is_integer);
  // To pick by computed positions is arithmetic.
  return (moves_numbers(call.node) || call.is_one_of(" Shape ")) &&
         std::ranges::none_of(call.inputs | std::views::drop(1), is_computed);
}

/// The tensor's values in runs that each lie along the axis.
std::vector<Values> rows_along(const Values& values, const Shape& shape, std::size_t axis) {
  const auto length = static_cast<std::size_t>(shape[axis]);
  const auto inner = static_cast<std::size_t>(onnx::extent_of(shape, axis + 1, shape.size()));
  std::vector<Values> rows(length == 0 ? 0 : values.size() / length);
  for (std::size_t i = 0; i < values.size(); ++i) {
    rows[i / (length * inner) * inner + i % inner].push_back(values[i]);
  }
  return rows;
}

/// Each index that an ArgMax picks is a new input of the graph, which stands for it in the nodes
/// that only move numbers. Any other node that reads one is unsupported, so none is left in the
/// part of the graph that is cut out.
class PolicyLowering {
 public:
  PolicyLowering(const onnx::Model& model, Context& context)
      : stored_(model.graph),
        opset_(model.opset),
        builder_(graph_, context),
        interpreter_(model.opset, builder_),
        scope_(model.graph.initializers) {}

  LoweredPolicy run(const std::vector<onnx::Port>& outputs, const std::string& source) {
    const std::vector<Shape> shapes =
        onnx::resolve_input_shapes(stored_, {}, source, builder_.context());
    bool float64 = true;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      builder_.make_room(shapes[i]);
      const onnx::Type type = onnx::type_of(stored_.inputs[i].type_code);
      float64 &= type == onnx::Type::float64;
      scope_[stored_.inputs[i].name] = {
          .shape = shapes[i],
          .type = type,
          .values = graph_.add_inputs(onnx::element_count(shapes[i]))};
    }
    const Values inputs = graph_.inputs();
    for (const onnx::StoredNode* node : onnx::schedule(stored_, outputs)) visit(*node);

    LoweredPolicy lowered;
    for (const onnx::Port& port : outputs) lowered.agent.parts.push_back(add_part(port));
    Graph needed = cut_out_with_guards(graph_, inputs, graph_.outputs);
    needed.float64 = float64;
    lowered.agent.graph = std::make_shared<const Graph>(std::move(needed));
    for (const auto& [name, tensor] : scope_) {
      if (tensor.is_constant() || tensor.type == onnx::Type::other || onnx::holds_marks(tensor))
        continue;
      lowered.network.tensors[name] = {.shape = tensor.shape, .values = tensor.values};
    }
    return lowered;
  }

 private:
  struct Pick {
    Agent::Number::Kind kind;
    Values scores;
  };

  void visit(const onnx::StoredNode& node) {
    if (const std::string* cause = refusal_before(node)) {
      for (const std::string& name : node.outputs) refusals_[name] = *cause;
      return;
    }
    try {
      lower(node);
    } catch (const onnx::Unsupported& error) {
      for (const std::string& name : node.outputs) refusals_[name] = onnx::at_node(node, error);
    } catch (const InputError& error) {
      throw InputError(onnx::at_node(node, error));
    }
  }

  const std::string* refusal_before(const onnx::StoredNode& node) const {
    for (const std::string& name : operands_of(node)) {
      if (const auto found = refusals_.find(name); found != refusals_.end()) return &found->second;
    }
    return nullptr;
  }

  static std::vector<std::string> operands_of(const onnx::StoredNode& node) {
    std::vector<std::string> names = node.inputs;
    names.insert(names.end(), node.captures.begin(), node.captures.end());
    std::erase(names, "");
    return names;
  }

  void lower(const onnx::StoredNode& node) {
    onnx::Call call{node, {}, opset_, builder_, unused_counts_, {}};
    for (const std::string& name : node.inputs) {
      call.inputs.push_back(name.empty() ? nullptr : &scope_.at(name));
    }
    const auto is_index = [&](Value value) { return picks_.contains(value); };
    const bool reads_index = std::ranges::any_of(operands_of(node), [&](const std::string& name) {
      return std::ranges::any_of(scope_.at(name).values, is_index);
    });
    if (reads_index && !passes_indices_on(call)) {
      fail<onnx::Unsupported>("only reshapes and casts may follow an ArgMax or an ArgMin");
    }
    if (picks_index(node)) {
      add_picks(call);
    } else if (reads_index && node.operator_name == "Cast") {
      cast_indices(call);
    } else {
      interpreter_.run(node, scope_);
    }
  }

  void define_only_output(const onnx::StoredNode& node, onnx::Tensor result) {
    if (node.inputs.size() != 1 || node.outputs.size() != 1) {
      fail("it needs one input and one output");
    }
    scope_[node.outputs.front()] = std::move(result);
  }

  void add_picks(const onnx::Call& call) {
    for (const auto& [name, value] : call.node.attributes) {
      if (onnx::is_listed_in(" axis keepdims select_last_index ", name)) continue;
      fail<onnx::Unsupported>("the attribute `{}` is not supported", name);
    }
    const onnx::Tensor& x = call.input(0);
    if (x.type == onnx::Type::other || onnx::is_integer(x.type)) {
      fail<onnx::Unsupported>("its scores must be real numbers");
    }
    const std::size_t axis = onnx::resolve_axis(call.integer("axis", 0), x.rank());
    if (x.shape[axis] == 0) fail("its axis is empty");
    const auto kind = call.flag("select_last_index") ? Agent::Number::Kind::last_argmax
                                                     : Agent::Number::Kind::first_argmax;
    onnx::Tensor indices{.shape = x.shape};
    indices.shape[axis] = 1;
    if (!call.flag("keepdims", true)) {
      indices.shape.erase(indices.shape.begin() + static_cast<std::ptrdiff_t>(axis));
    }
    for (const Values& row : rows_along(builder_.values_of(x), x.shape, axis)) {
      onnx::Tensor scores{.shape = {x.shape[axis]}, .values = earliest_in_order(graph_, row)};
      if (call.node.operator_name == "ArgMin") scores = builder_.negate(scores);
      indices.values.push_back(graph_.add_inputs(1).front());
      picks_[indices.values.back()] = {kind, std::move(scores.values)};
    }
    define_only_output(call.node, std::move(indices));
  }

  /// A cast changes no index that its type holds exactly. Real numbers beside one must stay real.
  void cast_indices(const onnx::Call& call) {
    const std::string type = onnx::type_name(call.attribute<std::int64_t>("to"));
    std::size_t largest = 0;
    if (onnx::is_listed_in(" int8 uint8 ", type)) largest = 127;
    if (onnx::is_listed_in(" int16 uint16 ", type)) largest = 32'767;
    if (onnx::is_listed_in(" float32 float64 int32 uint32 int64 uint64 ", type)) largest = 1 << 24;
    const bool is_real = onnx::is_listed_in(" float32 float64 ", type);
    for (const Value value : call.input(0).values) {
      const auto pick = picks_.find(value);
      if (pick == picks_.end() ? is_real : pick->second.scores.size() - 1 <= largest) continue;
      fail<onnx::Unsupported>("a cast of this index to {} is not supported", type);
    }
    define_only_output(call.node, call.input(0));
  }

  Agent::Part add_part(const onnx::Port& port) {
    Agent::Part part{.name = port.name, .refusal = unknown_place_};
    if (const auto found = refusals_.find(port.name); found != refusals_.end()) {
      part.refusal = found->second;
    } else if (scope_.at(port.name).type == onnx::Type::other) {
      part.refusal = "it is not a tensor of numbers";
    }
    if (!part.refusal.empty()) {
      Shape shape = port.shape.value_or(Shape{-1});
      if (unknown_place_.empty() && std::ranges::count(shape, -1) > 0) {
        unknown_place_ = fmt::format("it comes after `{}`, whose size is not known: {}", port.name,
                                     part.refusal);
      }
      std::ranges::replace(shape, -1, 1);
      builder_.make_room(shape);
      part.numbers.resize(onnx::element_count(shape), {Agent::Number::Kind::absent});
      return part;
    }
    for (const Value value : builder_.values_of(scope_.at(port.name))) {
      const auto found = picks_.find(value);
      const Pick pick =
          found == picks_.end() ? Pick{Agent::Number::Kind::output, {value}} : found->second;
      part.numbers.push_back({pick.kind, graph_.outputs.size(), pick.scores.size()});
      graph_.outputs.insert(graph_.outputs.end(), pick.scores.begin(), pick.scores.end());
    }
    return part;
  }

  const onnx::StoredGraph& stored_;
  int opset_;
  Graph graph_;
  onnx::Builder builder_;
  onnx::Interpreter interpreter_;
  onnx::Scope scope_;
  std::map<std::string, std::size_t> unused_counts_;

  /// For each tensor that could not be lowered, the first node that stood in its way.
  std::map<std::string, std::string> refusals_;
  /// The refusal of the outputs that follow a refused one of unknown size.
  std::string unknown_place_;
  std::map<Value, Pick> picks_;
};

}  // namespace

bool gives_indices(const onnx::StoredGraph& graph) {
  if (std::ranges::none_of(graph.nodes, picks_index)) return false;
  std::vector<onnx::Port> reals = graph.outputs;
  std::erase_if(reals, onnx::is_label);
  if (!reals.empty() && std::ranges::none_of(onnx::schedule(graph, reals),
                                             [](const auto* node) { return picks_index(*node); }))
    return false;

  std::set<std::string> indices;
  for (const onnx::StoredNode* node : onnx::schedule(graph, graph.outputs)) {
    // The other inputs of all but Concat are positions, shapes or axes.
    const std::size_t moved = node->operator_name == "Concat" ? node->inputs.size() : 1;
    const auto is_index = [&](const std::string& name) { return indices.contains(name); };
    if (picks_index(*node) ||
        (moves_numbers(*node) &&
         std::ranges::any_of(node->inputs | std::views::take(moved), is_index)))
      indices.insert(node->outputs.begin(), node->outputs.end());
  }
  return std::ranges::any_of(
      graph.outputs, [&](const onnx::Port& output) { return indices.contains(output.name); });
}

LoweredPolicy lower_policy(const onnx::Model& model, const std::vector<onnx::Port>& outputs,
                           const std::string& source, Context& context) {
  return PolicyLowering(model, context).run(outputs, source);
}

}  // namespace provenn::systems
