#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "formats/s_expression.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// Turns the assertions of either version of VNN-LIB into formulas over a graph's values.
class AssertionReader {
 public:
  /// Gives the value that a word names, or fails.
  using Lookup = std::function<Value(const Expression&)>;

  AssertionReader(const Document& document, std::shared_ptr<const Graph> graph, Lookup lookup,
                  Context& context);

  Formula read(const Expression& condition);

  /// The given graph, or a copy that also computes the products of variables met so far.
  std::shared_ptr<const Graph> graph() const { return extended_ ? extended_ : graph_; }

 private:
  /// Σ terms + constant.
  struct Sum {
    std::vector<Term> terms{};
    Rational constant{};

    void add(const Sum& other, int sign);
    void scale(const Rational& factor);
  };

  Formula read_connective(const Expression& list);
  Formula read_comparison(const Expression& list);
  Formula at_most(const Sum& left, const Sum& right, bool strict, std::size_t line) const;

  Sum read_term(const Expression& term);
  Sum read_word(const Expression& word) const;
  void multiply(Sum& product, Sum factor, std::size_t line);
  Term as_one_term(const Sum& sum, std::size_t line);
  Graph& extended();

  std::span<const Expression> arguments(const Expression& list, std::size_t least) const;
  void check_size(const Rational& number, std::size_t line) const;

  const Document& document_;
  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<Graph> extended_;
  std::map<std::pair<Value, Value>, Value> products_;
  Lookup lookup_;
  Context& context_;
};

}  // namespace provenn
