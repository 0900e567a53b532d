#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "formats/s_expression.hpp"
#include "model/linear_sum.hpp"

namespace provenn {

/// Makes nodes of a specification's terms that are no sums: products, absolute values and
/// derivatives. They go into a copy of the networks' graph. A `line` is for messages.
class TermNodes {
 public:
  TermNodes(const Document& document, std::shared_ptr<const Graph> graph)
      : document_(document), graph_(std::move(graph)) {}

  /// The given graph, or the copy once there is one.
  std::shared_ptr<const Graph> graph() const { return extended_ ? extended_ : graph_; }
  Graph& extended();

  void multiply(LinearSum& product, LinearSum factor, std::size_t line);
  /// Throws `InputError` if the value jumps as the input moves.
  Value partial(Value value, Value input);

  /// An absolute value is at first a term with no node, since it may yet be written by cases.
  LinearSum absolute(LinearSum argument, std::size_t line);
  static bool is_absolute(const Term& term) { return term.value >= first_absolute; }
  const LinearSum& argument_of(const Term& absolute) const {
    return absolutes_[absolute.value - first_absolute];
  }
  /// The same sum, with nodes for its absolute values.
  LinearSum with_nodes(LinearSum sum, std::size_t line);

  /// Fails unless the number is within the range of doubles.
  void check_size(const Rational& number, std::size_t line) const;

 private:
  static constexpr Value first_absolute = Value{1} << 31;  // No graph has so many values.

  Term as_one_term(const LinearSum& sum, std::size_t line);
  Value as_value(const LinearSum& sum, std::size_t line);

  const Document& document_;
  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<Graph> extended_;
  std::map<std::pair<Value, Value>, Value> products_;
  std::map<std::pair<Value, Value>, Value> partials_;  // By the value and the input.
  std::vector<LinearSum> absolutes_;                   // Their arguments.
};

}  // namespace provenn
