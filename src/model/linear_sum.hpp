#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "exact/rational.hpp"
#include "model/graph.hpp"

namespace provenn {

struct Term {
  Value value = 0;
  Rational coefficient;

  bool operator==(const Term&) const = default;
  std::strong_ordering operator<=>(const Term& other) const {
    return value != other.value ? value <=> other.value : cmp(coefficient, other.coefficient) <=> 0;
  }
};

/// Sorts terms by value, adds up those of one value, and drops those that are zero.
void merge_terms(std::vector<Term>& terms);

/// Σ terms + constant, exactly, over a graph's values or a solver's variables. The terms are as
/// `merge_terms` leaves them, and every operation keeps them so.
struct LinearSum {
  std::vector<Term> terms{};
  Rational constant{};

  static LinearSum of(Value value);
  bool is_constant() const { return terms.empty(); }

  /// Adds factor · other, which must be another object.
  void add(const Rational& factor, const LinearSum& other);
  void scale(const Rational& factor);
};

/// sum + factor · more.
LinearSum plus(LinearSum sum, const Rational& factor, const LinearSum& more);
LinearSum minus(LinearSum left, const LinearSum& right);

/// A value of the graph that equals the sum, with new nodes if none does yet. `one` is the graph's
/// constant 1, which is made when it is first needed.
Value materialise(const LinearSum& sum, Graph& graph, std::optional<Value>& one);

}  // namespace provenn
