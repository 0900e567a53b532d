#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "formats/s_expression.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"
#include "model/linear_sum.hpp"

namespace provenn {

/// Turns the assertions of either version of VNN-LIB into formulas over a graph's values.
class AssertionReader {
 public:
  /// Gives the value that a word names, or fails. Nothing for a variable that is to be left out.
  using Lookup = std::function<std::optional<Value>(const Expression&)>;

  /// With `in_float32`, the variables have that type. Constants are then rounded to it, and each
  /// operation becomes a node of the graph, which inference rounds as it does the network's.
  AssertionReader(const Document& document, std::shared_ptr<const Graph> graph, Lookup lookup,
                  bool in_float32, Context& context);

  /// A comparison with a variable that is left out counts as met, also under a negation. So the
  /// formula holds wherever the condition can, whatever those variables are.
  Formula read(const Expression& condition) { return read(condition, true); }

  /// The given graph, or a copy that also computes the terms that are no exact sums.
  std::shared_ptr<const Graph> graph() const { return extended_ ? extended_ : graph_; }

 private:
  /// `left_out` is the truth of a comparison that is left out.
  Formula read(const Expression& condition, bool left_out);
  Formula read_connective(const Expression& list, bool left_out);
  Formula read_comparison(const Expression& list, bool left_out);
  Formula at_most(const LinearSum& left, const LinearSum& right, bool strict,
                  std::size_t line) const;

  /// These two give nothing for a term with a variable that is left out.
  std::optional<LinearSum> read_term(const Expression& term);
  std::optional<LinearSum> read_word(const Expression& word) const;
  LinearSum round_operation(char operation, const LinearSum& left, const LinearSum& right,
                            std::size_t line);
  Rational round_constant(const Rational& number, std::size_t line) const;
  void multiply(LinearSum& product, LinearSum factor, std::size_t line);
  Term as_one_term(const LinearSum& sum, std::size_t line);
  Graph& extended();

  std::span<const Expression> arguments(const Expression& list, std::size_t least) const;
  void check_size(const Rational& number, std::size_t line) const;

  const Document& document_;
  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<Graph> extended_;
  std::map<std::pair<Value, Value>, Value> products_;
  Lookup lookup_;
  bool in_float32_;
  Context& context_;
};

}  // namespace provenn
