#include "solvers/piecewise_linear.hpp"
#include "model/cone.hpp"

#include <cassert>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <utility>

namespace provenn {
namespace {

Interval difference_of(Value value, std::span<const Interval> differences) {
  return differences.empty() ? Interval::whole() : differences[value];
}

// The operand that a maximum or minimum equals wherever the enclosures hold.
std::optional<Value> stable_operand(const Node& node, Value i,
                                    std::span<const Interval> differences) {
  const Interval difference = difference_of(node.first + i, differences);
  if (difference.straddles_zero()) return std::nullopt;
  const bool right_wins = (difference.upper <= 0) == (node.operation == Operation::maximum);
  return right_wins ? node.right[i] : node.left[i];
}

bool has_weight(const Node& node, std::size_t index) {
  return node.coefficients->nearest()[index] != 0 ||
         node.coefficients->enclosure(index) != Interval{};
}

void mark_operands(const Node& node, Value i, std::span<const Interval> differences,
                   std::vector<bool>& needed) {
  switch (node.operation) {
    case Operation::input:
    case Operation::constant:
      return;
    case Operation::function:
      if (is_staircase(node.function)) needed[node.left[i]] = true;
    case Operation::log_add:
      return;
    case Operation::matrix_product:
      return for_operands(node, i, [&](Value operand) { needed[operand] = true; });
    case Operation::linear:
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        if (has_weight(node, i * node.left.size() + k)) needed[node.left[k]] = true;
      }
      return;
    case Operation::maximum:
    case Operation::minimum:
      if (const auto operand = stable_operand(node, i, differences)) {
        needed[*operand] = true;
        return;
      }
      [[fallthrough]];
    case Operation::add:
    case Operation::subtract:
    case Operation::multiply:
    case Operation::divide:
      needed[node.left[i]] = needed[node.right[i]] = true;
      return;
  }
}

}  // namespace

std::vector<bool> values_to_encode(const Graph& graph, const Values& wanted,
                                   std::span<const Interval> differences) {
  assert(differences.empty() || differences.size() == graph.value_count());
  std::vector<bool> needed(graph.value_count());
  for (const Value value : wanted) needed[value] = true;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    for (Value i = 0; i < node.size; ++i) {
      if (needed[node.first + i]) mark_operands(node, i, differences, needed);
    }
  }
  return needed;
}

void PiecewiseLinearModel::encode(const Graph& graph, std::vector<LinearSum> inputs,
                                  const Values& wanted, std::span<const Interval> differences,
                                  Context& context) {
  assert(inputs.size() == graph.inputs().size());
  sums_.resize(graph.value_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) sums_[graph.inputs()[i]] = std::move(inputs[i]);
  differences_ = differences;
  const std::vector<bool> needed = values_to_encode(graph, wanted, differences);
  for (const Node& node : graph.nodes()) {
    for (Value i = 0; i < node.size; ++i) {
      if (!needed[node.first + i] || node.operation == Operation::input) continue;
      context.check();
      sums_[node.first + i] = encode_value(node, i);
    }
  }
  differences_ = {};
}

LinearSum PiecewiseLinearModel::encode_value(const Node& node, Value element) {
  const auto left = [&]() -> const LinearSum& { return sums_[node.left[element]]; };
  const auto right = [&]() -> const LinearSum& { return sums_[node.right[element]]; };
  const Value value = node.first + element;
  switch (node.operation) {
    case Operation::input:
      return sums_[value];
    case Operation::constant:
      return {.constant = node.coefficients->exact(element)};
    case Operation::linear: {
      LinearSum total;
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        const LinearSum& operand = sums_[node.left[k]];
        if (operand.is_constant() && operand.constant == 0) continue;
        total.add(node.coefficients->exact(element * node.left.size() + k), operand);
      }
      return total;
    }
    case Operation::function:
      if (is_staircase(node.function) && left().is_constant()) {
        if (auto level = node.function->staircase->exact(left().constant))
          return {.constant = std::move(*level)};
      }
      return encode_curve(node, element);
    case Operation::log_add:
      return encode_curve(node, element);
    case Operation::matrix_product: {
      LinearSum total;
      for (std::size_t k = 0; k < node.depth; ++k) {
        const LinearSum& a = sums_[node.left_row(element)[k]];
        const LinearSum& b = sums_[node.right_row(element)[k]];
        if (!a.is_constant() && !b.is_constant()) return encode_curve(node, element);
        a.is_constant() ? total.add(a.constant, b) : total.add(b.constant, a);
      }
      return total;
    }
    case Operation::add:
      return plus(left(), 1, right());
    case Operation::subtract:
      return minus(left(), right());
    case Operation::multiply:
      if (left().is_constant()) return plus({}, left().constant, right());
      if (right().is_constant()) return plus({}, right().constant, left());
      return encode_curve(node, element);
    case Operation::divide:
      if (!right().is_constant() || right().constant == 0) return encode_curve(node, element);
      return plus({}, 1 / right().constant, left());
    case Operation::maximum:
    case Operation::minimum:
      if (const auto operand = stable_operand(node, element, differences_)) return sums_[*operand];
      return encode_extreme({value, node.operation == Operation::maximum, left(), right(),
                             difference_of(value, differences_)});
  }
  throw std::logic_error("a node has no known operation");
}

LinearSum PiecewiseLinearModel::sum_of(const Atom& atom) const {
  LinearSum sum{.constant = atom.constant};
  for (const Term& term : atom.terms) sum.add(term.coefficient, sums_[term.value]);
  return sum;
}

}  // namespace provenn
