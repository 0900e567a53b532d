#include "model/graph.hpp"

#include <algorithm>
#include <cassert>
#include <limits>
#include <numeric>
#include <utility>

#include "model/log_add.hpp"
#include "provenn/error.hpp"

namespace provenn {

Values Graph::add(Node node, std::size_t size) {
  assert(std::ranges::all_of(node.left, [&](Value value) { return value < value_count_; }));
  assert(std::ranges::all_of(node.right, [&](Value value) { return value < value_count_; }));
  if (size > std::numeric_limits<Value>::max() / 2 - value_count_) {
    throw InputError("the network computes more than two billion values");
  }
  node.first = static_cast<Value>(value_count_);
  node.size = static_cast<std::uint32_t>(size);
  value_count_ += size;
  Values results(size);
  std::iota(results.begin(), results.end(), node.first);
  if (size > 0) nodes_.push_back(std::move(node));
  return results;
}

Values Graph::add_inputs(std::size_t count) {
  Values added = add({.operation = Operation::input}, count);
  inputs_.insert(inputs_.end(), added.begin(), added.end());
  return added;
}

Values Graph::add_constants(Coefficients constants) {
  const std::size_t size = constants.size();
  return add({.operation = Operation::constant,
              .coefficients = std::make_shared<const Coefficients>(std::move(constants))},
             size);
}

Values Graph::add_linear(std::shared_ptr<const Coefficients> weights, Values operands) {
  assert(!operands.empty() && weights->size() % operands.size() == 0);
  const std::size_t size = weights->size() / operands.size();
  return add({.operation = Operation::linear,
              .left = std::move(operands),
              .coefficients = std::move(weights)},
             size);
}

Values Graph::add_function(const Function& function, Values operands) {
  const std::size_t size = operands.size();
  return add({.operation = Operation::function, .left = std::move(operands), .function = &function},
             size);
}

Values Graph::add_binary(Operation operation, Values left, Values right) {
  assert(operation != Operation::input && operation != Operation::constant &&
         operation != Operation::linear && operation != Operation::function &&
         operation != Operation::matrix_product);
  assert(left.size() == right.size());
  const std::size_t size = left.size();
  return add({.operation = operation,
              .left = std::move(left),
              .right = std::move(right),
              .function = operation == Operation::log_add ? &functions::softplus : nullptr},
             size);
}

Values Graph::add_matrix_product(Values left, Values right, std::size_t depth) {
  assert(depth > 0 && left.size() % depth == 0 && right.size() % depth == 0);
  const std::size_t size = left.size() / depth * (right.size() / depth);
  return add({.operation = Operation::matrix_product,
              .left = std::move(left),
              .right = std::move(right),
              .depth = static_cast<std::uint32_t>(depth)},
             size);
}

Values Graph::add_relu(Values operands) {
  Values zeros(operands.size(), zero());
  return add_binary(Operation::maximum, std::move(operands), std::move(zeros));
}

void Graph::limit(const Values& values, Interval limits) {
  if (values.empty()) return;
  assert(values.front() == nodes_.back().first && values.size() == nodes_.back().size);
  nodes_.back().limits = limits;
}

void Graph::mark_shares(const Values& values, std::size_t classes) {
  if (values.empty()) return;
  assert(values.size() % classes == 0);
  limit(values, {0, 1});
  nodes_.back().shares = static_cast<std::uint32_t>(classes);
}

Value Graph::zero() {
  if (zero_.empty()) zero_ = add_constants(Coefficients(std::vector{0.0}));
  return zero_.front();
}

Values Graph::add_copy(Node node) {
  assert(node.operation != Operation::input);
  const std::size_t size = node.size;
  return add(std::move(node), size);
}

Values Graph::append(const Graph& other, const Values& arguments) {
  assert(&other != this && arguments.size() == other.inputs().size());
  Values moved;
  moved.reserve(other.value_count());
  has_steps |= other.has_steps;
  auto argument = arguments.begin();
  for (Node node : other.nodes()) {
    const std::uint32_t size = node.size;
    if (node.operation == Operation::input) {
      moved.insert(moved.end(), argument, argument + size);
      argument += size;
      continue;
    }
    for (Value& operand : node.left) operand = moved[operand];
    for (Value& operand : node.right) operand = moved[operand];
    const Values results = add_copy(std::move(node));
    moved.insert(moved.end(), results.begin(), results.end());
  }
  for (LoweredLayer layer : other.layers()) {
    for (Values* values : {&layer.operand, &layer.results}) {
      for (Value& value : *values) value = moved[value];
    }
    layer.first = moved[layer.first];
    layer.end = moved[layer.end - 1] + 1;
    record(std::move(layer));
  }
  return moved;
}

}  // namespace provenn
