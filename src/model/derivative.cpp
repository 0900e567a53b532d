#include "model/derivative.hpp"

#include <algorithm>
#include <cassert>
#include <memory>
#include <string>
#include <utility>

#include "model/cone.hpp"
#include "model/slopes.hpp"
#include "model/staircases.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

Values picked(const Values& values, const Values& places) {
  Values some;
  some.reserve(places.size());
  for (const Value place : places) some.push_back(values[place]);
  return some;
}

Values transposed(const Values& matrix, std::size_t width) {
  Values columns;
  columns.reserve(matrix.size());
  for (std::size_t column = 0; column < width; ++column) {
    for (std::size_t at = column; at < matrix.size(); at += width) columns.push_back(matrix[at]);
  }
  return columns;
}

// The chain rule, on the values that move with the chosen inputs and that the results read. Each
// has a list of terms, whose sum is its tangent in a forward pass and its adjoint in a backward
// one.
class ChainRule {
 public:
  ChainRule(Graph& graph, const Values& results, const Values& inputs)
      : graph_(graph),
        nodes_(graph.nodes().size()),
        is_active_(graph.value_count()),
        terms_(graph.value_count()) {
    const std::vector<bool> needed = read_by(graph, results);
    for (const Value input : inputs) is_active_[input] = true;
    for (const Node& node : graph.nodes()) {
      if (node.function == &functions::guard) continue;  // It is 0 wherever it is defined.
      for (Value i = 0; i < node.size; ++i) {
        if (!needed[node.first + i]) continue;
        for_operands(node, i, [&](Value operand) {
          if (is_active_[operand]) is_active_[node.first + i] = true;
        });
        if (is_active_[node.first + i] && is_staircase(node.function)) {
          throw InputError("it has no derivative, since it jumps at the function " +
                           std::string(node.function->name));
        }
      }
    }
  }

  void add_terms(const Values& values, const Values& terms) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (is_active_[values[i]]) terms_[values[i]].push_back(terms[i]);
    }
  }

  // The sum of each value's terms.
  Values totals(const Values& values) {
    while (true) {
      Values owners;
      Values left;
      Values right;
      for (const Value value : values) {
        for (Values& terms = terms_[value]; terms.size() > 1; terms.resize(terms.size() - 2)) {
          owners.push_back(value);
          left.push_back(terms[terms.size() - 2]);
          right.push_back(terms.back());
        }
      }
      if (owners.empty()) break;
      add_terms(owners, graph_.add_binary(Operation::add, std::move(left), std::move(right)));
    }
    Values sums;
    sums.reserve(values.size());
    for (const Value value : values)
      sums.push_back(terms_[value].empty() ? graph_.zero() : terms_[value].front());
    return sums;
  }

  void run(bool forwards) {
    for (std::size_t k = 0; k < nodes_; ++k) {
      const std::size_t index = forwards ? k : nodes_ - 1 - k;
      const Values results = results_of(graph_.nodes()[index]);
      if (graph_.nodes()[index].left.empty() || !any_active(results)) continue;
      const Node node = graph_.nodes()[index];  // Adding nodes moves the graph's own.
      if (node.operation == Operation::linear) {
        visit_linear(node, results, forwards);
      } else if (node.operation == Operation::matrix_product) {
        visit_matrix_product(node, results, forwards);
      } else {
        visit_side(node, results, true, forwards);
        if (!node.right.empty()) visit_side(node, results, false, forwards);
      }
    }
  }

 private:
  static Values results_of(const Node& node) {
    Values results(node.size);
    for (Value i = 0; i < node.size; ++i) results[i] = node.first + i;
    return results;
  }

  bool any_active(const Values& values) const {
    return std::ranges::any_of(values, [&](Value value) -> bool { return is_active_[value]; });
  }

  void visit_linear(const Node& node, const Values& results, bool forwards) {
    if (forwards)
      return add_terms(results, graph_.add_linear(node.coefficients, totals(node.left)));
    auto& transpose = transposes_[{node.coefficients.get(), node.size}];
    if (!transpose) transpose = transpose_of(node.coefficients, node.size);
    add_terms(node.left, graph_.add_linear(transpose, totals(results)));
  }

  static std::shared_ptr<const Coefficients> transpose_of(
      const std::shared_ptr<const Coefficients>& matrix, std::size_t rows) {
    const auto source = [rows, width = matrix->size() / rows](std::size_t at) {
      return at % rows * width + at / rows;
    };
    std::vector<double> nearest(matrix->size());
    for (std::size_t at = 0; at < nearest.size(); ++at) nearest[at] = matrix->nearest()[source(at)];
    if (matrix->all_doubles()) return std::make_shared<const Coefficients>(std::move(nearest));
    return std::make_shared<const Coefficients>(
        std::move(nearest), [matrix, source](std::size_t at) { return matrix->exact(source(at)); });
  }

  // The results are C = A · Bᵀ, so dC = dA · Bᵀ + A · dBᵀ, and the adjoints are C̄ · B and C̄ᵀ · A.
  void visit_matrix_product(const Node& node, const Values& results, bool forwards) {
    const std::size_t depth = node.depth;
    const std::size_t rows = node.left.size() / depth;
    const std::size_t columns = node.right.size() / depth;
    if (forwards) {
      if (any_active(node.left))
        add_terms(results, graph_.add_matrix_product(totals(node.left), node.right, depth));
      if (any_active(node.right))
        add_terms(results, graph_.add_matrix_product(node.left, totals(node.right), depth));
      return;
    }
    const Values adjoints = totals(results);
    if (any_active(node.left)) {
      add_terms(node.left,
                graph_.add_matrix_product(adjoints, transposed(node.right, depth), columns));
    }
    if (any_active(node.right)) {
      add_terms(node.right, graph_.add_matrix_product(transposed(adjoints, columns),
                                                      transposed(node.left, depth), rows));
    }
  }

  // Passes terms between the results of an element-wise node and its operands on one side.
  void visit_side(const Node& node, const Values& all_results, bool is_left, bool forwards) {
    const Values& all_operands = is_left ? node.left : node.right;
    Values elements;
    for (Value i = 0; i < node.size; ++i) {
      if (is_active_[all_results[i]] && is_active_[all_operands[i]]) elements.push_back(i);
    }
    if (elements.empty()) return;
    const Values results = picked(all_results, elements);
    const Values operands = picked(all_operands, elements);
    const Values others =
        node.right.empty() ? Values() : picked(is_left ? node.right : node.left, elements);
    Values terms = totals(forwards ? operands : results);
    if (node.operation != Operation::add && (node.operation != Operation::subtract || !is_left)) {
      Values factors = partials(node, is_left, operands, others, results);
      terms = graph_.add_binary(Operation::multiply, std::move(factors), std::move(terms));
    }
    add_terms(forwards ? results : operands, terms);
  }

  Values partials(const Node& node, bool is_left, const Values& own, const Values& others,
                  const Values& results) {
    const auto filled = [&](double number) {
      return Values(own.size(), graph_.add_constants(Coefficients(std::vector{number})).front());
    };
    switch (node.operation) {
      case Operation::function:
        return add_slopes(graph_, *node.function, own, results);
      case Operation::subtract:
        return filled(-1);
      case Operation::multiply:
        return others;
      case Operation::divide:
        if (is_left) return graph_.add_binary(Operation::divide, filled(1), others);
        return graph_.add_binary(Operation::divide, difference(filled(0), results), own);
      case Operation::log_add:
        return graph_.add_function(functions::sigmoid, difference(own, others));
      case Operation::maximum:
      case Operation::minimum: {
        // A tie goes to the right of a maximum and to the left of a minimum, so that the slopes of
        // max(x, 0) and min(x, 0) always add up to 1. A ReLU may also be written max(0, x).
        const bool is_maximum = node.operation == Operation::maximum;
        const bool gets_ties = is_maximum ? !is_left && any_active(others) : is_left;
        const bool own_first = is_maximum != gets_ties;
        const Values wins = graph_.add_function(
            functions::step, own_first ? difference(own, others) : difference(others, own));
        return gets_ties ? difference(filled(1), wins) : wins;
      }
      case Operation::input:
      case Operation::constant:
      case Operation::linear:
      case Operation::matrix_product:
      case Operation::add:
        break;
    }
    assert(false);
    return {};
  }

  Values difference(const Values& left, const Values& right) {
    return graph_.add_binary(Operation::subtract, left, right);
  }

  Graph& graph_;
  std::size_t nodes_;
  std::vector<bool> is_active_;
  std::vector<Values> terms_;
  std::map<std::pair<const Coefficients*, Value>, std::shared_ptr<const Coefficients>> transposes_;
};

}  // namespace

Values add_gradient(Graph& graph, Value result, const Values& inputs) {
  ChainRule rule(graph, {result}, inputs);
  rule.add_terms({result}, graph.add_constants(Coefficients(std::vector{1.0})));
  rule.run(false);
  return rule.totals(inputs);
}

Values add_tangents(Graph& graph, const Values& results, const std::map<Value, Value>& speeds) {
  Values inputs;
  for (const auto& [input, speed] : speeds) inputs.push_back(input);
  ChainRule rule(graph, results, inputs);
  for (const auto& [input, speed] : speeds) rule.add_terms({input}, {speed});
  rule.run(true);
  return rule.totals(results);
}

}  // namespace provenn
