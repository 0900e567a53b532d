#include "formats/system/agent.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <utility>

#include "formats/file.hpp"
#include "formats/onnx/interpreter.hpp"
#include "formats/onnx/lowering.hpp"
#include "formats/onnx/ports.hpp"
#include "formats/onnx/schedule.hpp"
#include "formats/spelling.hpp"
#include "formats/system/policy_outputs.hpp"
#include "formats/system/recurrent_cell.hpp"
#include "formats/system/time_axis.hpp"
#include "model/cone.hpp"
#include "model/cut_out.hpp"
#include "model/evaluate.hpp"
#include "model/linearity.hpp"

namespace provenn::systems {
namespace {

/// The second guard, which shares no reasoning with the first: on random sequences, the agent must
/// give what the whole model gives when it is unrolled at the shape of `layout`.
void compare_with_unrolling(const Agent& agent, const RecurrentCell& layout, const Graph& unrolled,
                            Context& context) {
  if (agent.inputs() != layout.agent.inputs() || agent.outputs() != layout.agent.outputs()) {
    fail("the size of one time step depends on the length of the sequence");
  }
  std::mt19937_64 random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): a file is always read alike.
  for (const Interval range : {Interval{-1, 1}, Interval{0, 4}, Interval{-0.1, 0.1}}) {
    std::vector<double> sequence(unrolled.inputs().size());
    for (double& number : sequence)
      number = std::uniform_real_distribution(range.lower, range.upper)(random);
    const std::vector<double> whole = evaluate(unrolled, std::span<const double>(sequence));
    std::vector<std::vector<double>> steps;
    for (const Values& positions : layout.step_inputs) {
      std::vector<double>& step = steps.emplace_back();
      for (const Value position : positions) step.push_back(sequence[position]);
    }
    const std::vector<double> stepped = agent.run(steps, context);
    // A chaotic recurrence blows up the last digits in which the two may differ.
    const std::vector<double> disturbed = agent.run(steps, context, 1e-12);
    double tolerance = 0;
    for (std::size_t i = 0; i < stepped.size(); ++i) {
      tolerance = std::max(
          tolerance, 1e-10 * std::abs(stepped[i]) + 100 * std::abs(stepped[i] - disturbed[i]));
    }
    for (std::size_t i = 0; i < agent.outputs(); ++i) {
      const double expected = whole[unrolled.outputs[layout.last_outputs[i]]];
      if (std::abs(stepped[i] - expected) > tolerance) {
        fail(
            "one time step is not the whole network: after {} steps, output {} is {} step by step, "
            "and {} in the model",
            layout.step_inputs.size(), i, stepped[i], expected);
      }
    }
  }
}

bool has_recurrence_within(const onnx::StoredNode& node) {
  return std::ranges::any_of(node.attributes, [](const auto& attribute) {
    const auto* body = std::get_if<onnx::Subgraph>(&attribute.second);
    return body != nullptr &&
           std::ranges::any_of((*body)->nodes, [](const onnx::StoredNode& inner) {
             return is_recurrent(inner) || has_recurrence_within(inner);
           });
  });
}

bool remembers(const onnx::StoredGraph& graph, const std::vector<onnx::Port>& outputs) {
  return graph.inputs.size() == 1 &&
         std::ranges::any_of(onnx::schedule(graph, outputs),
                             [](const auto* node) { return is_recurrent(*node); });
}

/// Whether the outputs need nothing of some node that computes.
bool has_idle_node(const Graph& graph, const Values& outputs) {
  const std::vector<bool> needed = read_by(graph, outputs);
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    const auto first = needed.begin() + node.first;
    return !node.left.empty() && std::find(first, first + node.size, true) == first + node.size;
  });
}

class OnnxAgentReader {
 public:
  OnnxAgentReader(onnx::Model model, std::string source, Context& context)
      : model_(std::move(model)),
        source_(std::move(source)),
        context_(context),
        gives_indices_(gives_indices(model_.graph) &&
                       !remembers(model_.graph, model_.graph.outputs)),
        outputs_(gives_indices_ ? model_.graph.outputs
                                : onnx::numeric_outputs(model_.graph, source_, context)),
        nodes_(onnx::schedule(model_.graph, outputs_)) {}

  Agent read() const {
    for (const onnx::StoredNode* node : nodes_) refuse_hidden_memory(*node);
    for (const onnx::Port& port : model_.graph.inputs) {
      if (!onnx::is_discrete(onnx::type_of(port.type_code))) continue;
      fail(
          "the input `{}` has the type {}, but a system gives a network real numbers; export the "
          "model with float32 inputs, and cast them inside it",
          port.name, onnx::type_name(port.type_code));
    }
    if (!remembers(model_.graph, outputs_)) return gives_indices_ ? read_policy() : read_plain();
    const RecurrentCell cell = find_cell();
    compare_with_unrolling(cell.agent, cell, *unroll(cell.shape).graph, context_);
    for (const std::size_t axis : cell.time_axes) {
      if (const std::optional<NetworkFile> longer = unroll_longer(cell.shape, axis)) {
        const Shape& shape = longer->inputs.front().shape;
        compare_with_unrolling(cell.agent, lower_cell(model_, shape, outputs_, context_),
                               *longer->graph, context_);
      }
    }
    return cell.agent;
  }

 private:
  const onnx::Port& input() const { return model_.graph.inputs.front(); }

  Agent read_plain() const {
    const NetworkFile network = onnx::lower_model(model_, source_, {}, context_);
    if (!network.unsupported.empty()) {
      if (outputs_.size() > 1) return read_policy();
      throw InputError(describe_unsupported(network));
    }
    refuse_lost_memory(network);
    refuse_unused_memory(network);
    Agent agent{network.graph};
    // Proofs name the values of a piecewise-linear graph by their numbers, so it stays whole.
    if (find_curve(*network.graph).empty()) return agent;
    std::size_t position = 0;
    for (const TensorInfo& output : network.outputs) {
      Agent::Part& part = agent.parts.emplace_back(Agent::Part{output.name});
      for (std::size_t i = 0; i < output.values.size(); ++i) {
        part.numbers.push_back({.first = position++, .count = 1});
      }
    }
    return agent;
  }

  Agent read_policy() const {
    const auto [agent, network] = lower_policy(model_, outputs_, source_, context_);
    if (std::ranges::none_of(agent.parts, &std::string::empty, &Agent::Part::refusal)) {
      throw InputError(agent.parts.front().refusal);
    }
    refuse_lost_memory(network);
    refuse_unused_memory(network);
    return agent;
  }

  /// The whole model, with `shape` in place of its input's declared one.
  NetworkFile unroll(const Shape& shape) const {
    onnx::Model model = model_;
    model.graph.inputs.front().shape = shape;
    NetworkFile network = onnx::lower_model(std::move(model), source_, {}, context_);
    if (!network.unsupported.empty()) throw InputError(describe_unsupported(network));
    refuse_lost_memory(network);
    return network;
  }

  /// The model on a longer sequence, where that can show more: if its length is symbolic, or is 1.
  /// An axis of size 1 leaves no trace when it is flattened into another, so the first step and the
  /// last look alike there. A model whose weights or reshapes fit one step alone has no other
  /// length.
  std::optional<NetworkFile> unroll_longer(Shape shape, std::size_t axis) const {
    const std::int64_t declared = onnx::declared_shape(input())[axis];
    if (declared > 1) return std::nullopt;
    shape[axis] = declared < 0 ? 7 : 3;
    if (declared < 0) return unroll(shape);
    try {
      NetworkFile network = unroll(shape);
      if (takes_several_steps(network)) return network;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its shapes do not fit.
    }
    return std::nullopt;
  }

  bool takes_several_steps(const NetworkFile& network) const {
    return std::ranges::any_of(nodes_, [&](const onnx::StoredNode* node) {
      if (!is_recurrent(*node) || !network.tensors.contains(node->inputs[0])) return false;
      const auto layout = node->attributes.find("layout");
      const bool batch_first =
          layout != node->attributes.end() && std::get<std::int64_t>(layout->second) != 0;
      return network.tensors.at(node->inputs[0]).shape[batch_first ? 1 : 0] > 1;
    });
  }

  /// Tries each symbolic axis as time, with two steps, and then none. The others are 1.
  RecurrentCell find_cell() const {
    const Shape& declared = onnx::declared_shape(input());
    const auto given = onnx::given_axes(context_);
    std::vector<std::size_t> open;
    Shape shape = declared;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (declared[axis] >= 0) continue;
      const auto size = given.find(onnx::axis_name(input(), axis));
      shape[axis] = size == given.end() ? 1 : size->second;
      if (size == given.end()) open.push_back(axis);
    }
    std::map<std::size_t, std::string> failures;
    for (const std::size_t axis : open) {
      Shape longer = shape;
      longer[axis] = 2;
      try {
        RecurrentCell cell = lower_cell(model_, longer, outputs_, context_);
        if (std::ranges::count(cell.time_axes, axis) > 0)
          return with_sizes_known(std::move(cell), open);
      } catch (const InputError& error) {
        failures[axis] = error.what();
      }
    }
    RecurrentCell cell = lower_cell(model_, shape, outputs_, context_);
    for (const std::size_t axis : cell.time_axes) {
      if (failures.contains(axis) && cell.step_inputs.size() == 1)
        throw InputError(failures.at(axis));
    }
    return with_sizes_known(std::move(cell), open);
  }

  RecurrentCell with_sizes_known(RecurrentCell cell, const std::vector<std::size_t>& open) const {
    for (const std::size_t axis : open) {
      if (std::ranges::count(cell.time_axes, axis) + std::ranges::count(cell.batch_axes, axis) >
              0 ||
          onnx::is_batch_axis(input(), axis)) {
        continue;
      }
      fail("the input axis `{0}` has no fixed size; give --axes {0}=SIZE",
           onnx::axis_name(input(), axis));
    }
    return cell;
  }

  /// Control flow may go through time in a way that one step does not show.
  void refuse_hidden_memory(const onnx::StoredNode& node) const {
    const auto refuse = [&](const std::string& cause) {
      throw InputError(onnx::at_node(node, InputError(cause)));
    };
    if (has_recurrence_within(node))
      refuse(
          "a system cannot step the recurrent operator inside it; export the model with fixed "
          "shapes");
    if (node.operator_name != "Loop" && node.operator_name != "Scan") return;
    for (const onnx::Port& port : model_.graph.inputs) {
      const Shape& declared = onnx::declared_shape(port);
      if (declared.empty() || declared[0] >= 0) continue;
      const std::string name = onnx::axis_name(port, 0);
      if (lower_case(name).find("batch") != std::string::npos ||
          onnx::given_axes(context_).contains(name))
        continue;
      refuse(fmt::format(
          "it may go along the input axis `{0}`, which has no fixed size; give --axes {0}=SIZE",
          name));
    }
  }

  /// A recurrent layer that was unrolled for a single step, from a constant state, leaves a graph
  /// with no memory. Such a layer takes in just one tensor, of one row.
  void refuse_lost_memory(const NetworkFile& network) const {
    std::map<std::string, std::set<std::string>> taken_in;
    std::map<std::string, std::string> made_by;
    for (const onnx::StoredNode* node : nodes_) {
      const std::string& layer = node->unrolled_layer;
      if (layer.empty()) continue;
      for (const std::string& name : node->inputs) {
        if (network.tensors.contains(name) && made_by[name] != layer) taken_in[layer].insert(name);
      }
      for (const std::string& name : node->outputs) made_by[name] = layer;
    }
    for (const auto& [layer, names] : taken_in) {
      const TensorInfo& first = network.tensors.at(*names.begin());
      if (names.size() > 1 || first.shape.empty() || std::ssize(first.values) != first.shape.back())
        continue;
      fail(
          "the exporter unrolled the recurrent layer `{}` for one time step, so the file has lost "
          "its memory; "
          "export it with dynamo=False or through provenn.Network, or make its state an input and "
          "an output",
          layer);
    }
  }

  /// Of several inputs none is known to be the sequence, so such a model is called as it is. One
  /// step from a constant state would then forget all that went before.
  void refuse_unused_memory(const NetworkFile& network) const {
    for (const onnx::StoredNode* node : nodes_) {
      if (!is_recurrent(*node) || !network.tensors.contains(node->inputs[0])) continue;
      const TensorInfo& x = network.tensors.at(node->inputs[0]);
      const bool is_given_state =
          node->inputs.size() > 5 && network.tensors.contains(node->inputs[5]);
      if (is_given_state || std::ssize(x.values) != x.shape.back()) continue;
      throw InputError(onnx::at_node(
          *node, InputError("a model with several inputs does not remember, and this operator "
                            "would start anew at each step; "
                            "join the inputs into one, or make the state an input and an output")));
    }
  }

  onnx::Model model_;
  std::string source_;
  Context& context_;
  bool gives_indices_;
  std::vector<onnx::Port> outputs_;
  std::vector<const onnx::StoredNode*> nodes_;
};

}  // namespace

std::vector<Agent::Number> Agent::numbers() const {
  std::vector<Number> all;
  for (const Part& part : parts) all.insert(all.end(), part.numbers.begin(), part.numbers.end());
  for (std::size_t i = 0; parts.empty() && i < outputs(); ++i)
    all.push_back({.first = i, .count = 1});
  return all;
}

Agent Agent::only(const std::set<std::size_t>& kept) const {
  assert(!parts.empty() && memory.empty());
  Agent narrow = *this;
  Values results;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (Number& number : narrow.parts[i].numbers) {
      if (!kept.contains(i)) number = {Number::Kind::absent};
      const auto first = graph->outputs.begin() + static_cast<std::ptrdiff_t>(number.first);
      number.first = results.size();
      std::copy_n(first, number.count, std::back_inserter(results));
    }
  }
  if (results == graph->outputs && !has_idle_node(*graph, results)) return narrow;
  Graph part = cut_out_with_guards(*graph, graph->inputs(), results);
  part.float64 = graph->float64;
  part.overflows_as_run = graph->overflows_as_run;
  narrow.graph = std::make_shared<const Graph>(std::move(part));
  return narrow;
}

std::vector<double> Agent::run(const std::vector<std::vector<double>>& steps, Context& context,
                               double error) const {
  std::vector<double> results(outputs());
  for (const Rational& number : memory) results.push_back(round_nearest(number));
  for (std::vector<double> given : steps) {
    context.check();
    assert(given.size() == inputs());
    for (std::size_t i = outputs(); i < results.size(); ++i)
      given.push_back(results[i] + error * (1 + std::abs(results[i])));
    const std::vector<double> values = evaluate(*graph, std::span<const double>(given));
    std::ranges::transform(graph->outputs, results.begin(), [&](Value v) { return values[v]; });
  }
  return results;
}

Agent read_agent(const std::filesystem::path& path, NnetScaling scaling, Context& context) {
  std::string bytes = read_file(path, context);
  if (!is_onnx(bytes, path)) {
    NetworkFile network = parse_network(std::move(bytes), path, {.nnet_scaling = scaling}, context);
    return {.graph = network.graph, .physical = std::move(network.physical)};
  }
  try {
    return OnnxAgentReader(onnx::parse_model(std::move(bytes), path, context), path.string(),
                           context)
        .read();
  } catch (const InputError& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace provenn::systems
