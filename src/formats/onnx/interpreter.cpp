#include "formats/onnx/interpreter.hpp"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "formats/onnx/advice.hpp"
#include "formats/onnx/float32_audit.hpp"
#include "formats/onnx/integers.hpp"
#include "formats/onnx/masks.hpp"
#include "formats/onnx/schedule.hpp"
#include "model/staircases.hpp"

namespace provenn::onnx {
namespace {

const Operator& find_operator(const Operators& operators, const StoredNode& node) {
  const auto found = std::ranges::find(operators, node.operator_name, &Operator::name);
  if (found == operators.end()) throw Unsupported(why_unsupported(node.operator_name));
  for (const auto& [name, value] : node.attributes) {
    if (name.empty() || !is_listed_in(fmt::format(" {} ", found->attributes), name)) {
      fail<Unsupported>("the attribute `{}` is not supported", name);
    }
  }
  if (node.inputs.size() > found->most_inputs) {
    fail("it has {} inputs, but takes at most {}", node.inputs.size(), found->most_inputs);
  }
  return *found;
}

void require_numbers(const Scope& scope, const std::string& name) {
  if (scope.at(name).type != Type::other) return;
  if (scope.at(name).is_sequence()) fail("`{}` is a sequence, where a tensor is needed", name);
  fail<Unsupported>("the tensor `{}` is text, indices, a mask or of an unsupported type", name);
}

/// A stored integer from 2^53 on may have been rounded. That is harmless where it is only a limit.
void refuse_rounded_integers(const Call& call, const Tensors& results) {
  if (std::ranges::all_of(results, &Tensor::is_constant) ||
      !call.is_one_of(" Add Div Equal Greater GreaterOrEqual Less LessOrEqual Mod Sub "))
    return;
  for (const Tensor* input : call.inputs) {
    if (input == nullptr || !input->is_constant() || !is_integer(input->type)) continue;
    if (call.builder.facts().of(*input).range.magnitude() >= first_inexact_integer)
      fail<Unsupported>("integer arithmetic is supported only below 2^53");
  }
}

/// Whether an operator was lowered to arithmetic on steps. A runtime chooses, or computes on
/// integers, so it does not round as those nodes do.
bool hides_integers(const Call& call, std::span<const Node> nodes) {
  if (nodes.empty() || call.is_one_of(" Ceil Floor Round Sign ")) return false;
  return call.is_one_of(" Mod ") || std::ranges::any_of(nodes, is_staircase, &Node::function);
}

}  // namespace

std::string at_node(const StoredNode& node, const InputError& error) {
  return fmt::format("node `{}` ({}): {}", node.name, node.operator_name, error.what());
}

void Interpreter::run(const StoredNode& node, Scope& scope) {
  builder_->context().check();
  const Operator& definition = find_operator(operators_, node);
  const auto is_known = [&](const std::string& name) {
    return name.empty() || scope.contains(name);
  };
  if (!std::ranges::all_of(node.inputs, is_known) || !std::ranges::all_of(node.captures, is_known))
    return;

  const auto run_subgraph = [&](const StoredGraph& graph, Tensors arguments) {
    return run(graph, std::move(arguments), scope);
  };
  Call call{node, {}, opset_, *builder_, neuron_counts_, run_subgraph};
  for (const std::string& name : node.inputs) {
    call.inputs.push_back(name.empty() ? nullptr : &scope.at(name));
    if (name.empty()) continue;
    const std::size_t place = call.inputs.size() - 1;
    if (scope.at(name).is_sequence() && takes_sequence(node.operator_name, place)) continue;
    require_numbers(scope, name);
    const Tensor& input = *call.inputs.back();
    if (!input.is_constant()) types_.insert(input.type);
  }
  const std::size_t nodes_before = builder_->graph().nodes().size();
  const auto first_new = static_cast<Value>(builder_->graph().value_count());
  Tensors results =
      node.shortcut ? Tensors{node.shortcut(call)} : lower_with_masks(definition, call);
  if (hides_integers(call, std::span(builder_->graph().nodes()).subspan(nodes_before)))
    types_.insert(Type::int64);
  refuse_rounded_integers(call, results);
  for (Tensor& result : results) result = kept_in_type(*builder_, std::move(result), first_new);
  if (float32_obstacle_.empty()) {
    const std::string cause = find_float32_obstacle(call, results, builder_->take_folds());
    if (!cause.empty()) float32_obstacle_ = at_node(node, InputError(cause));
  }
  results.resize(node.outputs.size(), {.type = Type::other});
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!node.outputs[i].empty()) scope[node.outputs[i]] = std::move(results[i]);
  }
}

Tensors Interpreter::run(const StoredGraph& graph, Tensors arguments, const Scope& outer) {
  // Each loop has a limit of its own, but the iterations of nested loops multiply.
  if (++subgraph_runs_ > 10 * longest_horizon) {
    fail<Unsupported>("the model's loops run more than {} times in all", 10 * longest_horizon);
  }
  if (arguments.size() != graph.inputs.size()) {
    fail("its subgraph takes {} inputs, but gets {}", graph.inputs.size(), arguments.size());
  }
  Scope scope = graph.initializers;
  for (const std::string& name : graph.captures) scope[name] = outer.at(name);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    scope[graph.inputs[i].name] = std::move(arguments[i]);
  }
  for (const StoredNode* node : schedule(graph, graph.outputs)) {
    try {
      run(*node, scope);
    } catch (const Unsupported& error) {
      throw Unsupported(at_node(*node, error));
    } catch (const InputError& error) {
      throw InputError(at_node(*node, error));
    }
  }
  Tensors results;
  for (const Port& output : graph.outputs) {
    if (!scope.at(output.name).is_sequence()) require_numbers(scope, output.name);
    results.push_back(scope.at(output.name));
  }
  return results;
}

}  // namespace provenn::onnx
