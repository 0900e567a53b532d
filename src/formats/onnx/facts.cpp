#include "formats/onnx/facts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/onnx/masks.hpp"
#include "model/evaluate.hpp"
#include "model/staircases.hpp"

namespace provenn::onnx {
namespace {

/// What holds of no number at all, so that `either` can start from it.
constexpr Fact vacuous_fact{{infinity, -infinity}, true};

bool is_arithmetic(Operation operation) {
  return operation == Operation::add || operation == Operation::subtract ||
         operation == Operation::multiply || operation == Operation::divide;
}

Fact either(Fact a, Fact b) { return {hull(a.range, b.range), a.is_whole && b.is_whole}; }

/// Rounding the ends of a whole number's range inwards undoes the rounding of intervals. A range
/// that would be empty belongs to a value that is nowhere defined, of which anything is true.
Fact narrowed(Fact fact, Interval limits) {
  Interval range = intersect(fact.range, limits);
  if (fact.is_whole) range = {std::ceil(range.lower), std::floor(range.upper)};
  return range.empty() ? fact : Fact{range, fact.is_whole};
}

Fact fact_of_number(const Coefficients& numbers, std::size_t index) {
  if (!numbers.all_doubles()) {
    const Rational number = numbers.exact(index);
    return {Interval::around(number), number.get_den() == 1};
  }
  const double number = numbers.nearest()[index];
  if (!std::isfinite(number)) return {};
  return {Interval::point(number), number == std::trunc(number)};
}

}  // namespace

Fact Facts::of(Value value) {
  analyse(place_of(value));
  return known(value);
}

Fact Facts::of(const Tensor& tensor) {
  if (tensor.size() == 0) return {{0, 0}, true};
  Fact all = vacuous_fact;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    all = either(all,
                 tensor.is_constant() ? fact_of_number(*tensor.numbers, i) : of(tensor.values[i]));
  }
  return all;
}

void Facts::declare(const Values& values, Fact fact) {
  for (const Value value : values) {
    const Fact before = of(value);
    known(value) = narrowed({before.range, before.is_whole || fact.is_whole}, fact.range);
  }
}

Line Facts::line_of(Value value) {
  if (auto number = number_of(value)) return {value, 0, std::move(*number)};
  for (Line line{value};;) {
    const Node& node = graph_->nodes()[place_of(line.root)];
    if (!is_arithmetic(node.operation)) return line;
    const Value left = node.left[line.root - node.first];
    const Value right = node.right[line.root - node.first];
    const std::optional<Rational> second = number_of(right);
    const std::optional<Rational> number = second ? second : number_of(left);
    if (!number) return line;
    if (node.operation == Operation::add) {
      line.offset += line.slope * *number;
    } else if (node.operation == Operation::subtract) {
      line.offset += (second ? -1 : 1) * line.slope * *number;
      if (!second) line.slope = -line.slope;
    } else if (*number != 0 && (second || node.operation == Operation::multiply)) {
      line.slope = apply_exactly(node.operation, line.slope, *number);
    } else {
      return line;
    }
    line.root = second ? left : right;
  }
}

std::optional<Value> Facts::argument_of(const Function& function, Value value) {
  const Node& node = graph_->nodes()[place_of(value)];
  if (node.function != &function) return std::nullopt;
  return node.left[value - node.first];
}

void Facts::record_indicators(Value index, Values indicators) {
  indicators_[index] = std::move(indicators);
}

const Values* Facts::indicators_of(Value index) const {
  const auto found = indicators_.find(index);
  return found == indicators_.end() ? nullptr : &found->second;
}

std::size_t Facts::place_of(Value value) {
  if (value >= graph_->value_count()) require_no_marks({.values = {value}});
  const std::vector<Node>& nodes = graph_->nodes();
  const Node& last = nodes[last_place_];
  if (value < last.first || value >= last.first + last.size) {
    last_place_ = std::ranges::upper_bound(nodes, value, {}, &Node::first) - nodes.begin() - 1;
  }
  return last_place_;
}

Fact& Facts::known(Value value) {
  const std::size_t place = place_of(value);
  return facts_[place][value - graph_->nodes()[place].first];
}

// The walk keeps a stack of its own, since an unrolled loop can be a million nodes deep.
void Facts::analyse(std::size_t place) {
  facts_.resize(graph_->nodes().size());
  if (!facts_[place].empty()) return;
  for (std::vector<std::size_t> open{place}; !open.empty();) {
    const std::size_t top = open.back();
    const Node& node = graph_->nodes()[top];
    const bool is_linear = node.operation == Operation::linear;
    if (facts_[top].empty() && (!is_linear || !row_sums(node).empty())) {
      for (const Values* operands : {&node.left, &node.right}) {
        for (const Value operand : *operands) {
          const std::size_t source = place_of(operand);
          if (facts_[source].empty() && source != open.back()) open.push_back(source);
        }
      }
    }
    if (open.back() != top) continue;
    open.pop_back();
    if (!facts_[top].empty()) continue;
    std::vector<Fact> facts = of_node(node);
    for (Fact& fact : facts) fact = narrowed(fact, node.limits);
    facts_[top] = std::move(facts);
  }
}

std::vector<Fact> Facts::of_node(const Node& node) {
  if (node.operation == Operation::linear) return of_linear(node);
  std::vector<Fact> facts(node.size);
  if (node.operation == Operation::matrix_product) {
    std::ranges::fill(facts, of_matrix_product(node));
  } else {
    for (std::size_t i = 0; i < facts.size(); ++i) facts[i] = of_element(node, i);
  }
  return facts;
}

Fact Facts::of_known(const Values& values) {
  Fact all = vacuous_fact;
  for (const Value value : values) all = either(all, known(value));
  return all;
}

const Facts::RowSums& Facts::row_sums(const Node& node) {
  const std::size_t width = node.left.size();
  const auto [entry, is_new] = row_sums_.try_emplace({node.coefficients.get(), width});
  if (!is_new || !node.coefficients->all_doubles()) return entry->second;
  RowSums sums(node.size);
  const auto weights = node.coefficients->nearest();
  for (std::size_t i = 0; i < weights.size(); ++i) {
    double& sum = weights[i] < 0 ? sums[i / width].lower : sums[i / width].upper;
    sum += weights[i];
    if (weights[i] != std::trunc(weights[i]) || std::abs(sum) >= first_inexact_integer) {
      return entry->second;
    }
  }
  return entry->second = std::move(sums);
}

// One range serves for all operands, so that a convolution costs far less than its evaluation.
std::vector<Fact> Facts::of_linear(const Node& node) {
  std::vector<Fact> results(node.size);
  const RowSums& sums = row_sums(node);
  if (sums.empty()) return results;
  const Fact operands = of_known(node.left);
  std::ranges::transform(sums, results.begin(), [&](Interval sum) {
    return Fact{
        Interval::point(sum.lower) * operands.range + Interval::point(sum.upper) * operands.range,
        operands.is_whole};
  });
  return results;
}

Fact Facts::of_matrix_product(const Node& node) {
  const Fact left = of_known(node.left);
  const Fact right = of_known(node.right);
  return {Interval::point(node.depth) * left.range * right.range, left.is_whole && right.is_whole};
}

Fact Facts::of_element(const Node& node, std::size_t element) {
  if (node.operation == Operation::input) return {};
  if (node.operation == Operation::constant) return fact_of_number(*node.coefficients, element);
  if (node.function == &functions::guard) return {{0, 0}, true};
  const Fact left = known(node.left[element]);
  if (node.operation == Operation::function) {
    return {node.function->enclose(left.range), has_whole_levels(node.function)};
  }
  const Fact right = known(node.right[element]);
  const bool keeps_whole = is_extremum(node.operation) ||
                           (is_arithmetic(node.operation) && node.operation != Operation::divide);
  return {provenn::apply(node.operation, left.range, right.range),
          left.is_whole && right.is_whole && keeps_whole};
}

std::optional<Rational> Facts::number_of(Value value) {
  const Node& node = graph_->nodes()[place_of(value)];
  if (node.operation == Operation::constant) return node.coefficients->exact(value - node.first);
  const Interval range = of(value).range;
  if (range.finite() && range.lower == range.upper) return Rational(range.lower);
  return std::nullopt;
}

}  // namespace provenn::onnx
