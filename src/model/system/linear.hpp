#pragma once

#include <optional>
#include <vector>

#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn::systems {

/// Σ terms + constant, over a graph's values, with the terms in rising order.
struct Linear {
  std::vector<Term> terms{};
  Rational constant{};

  static Linear of(Value value) { return {{{value, 1}}}; }
  bool is_constant() const { return terms.empty(); }
};

/// sum + factor · more.
Linear plus(Linear sum, const Rational& factor, const Linear& more);
Linear minus(Linear left, const Linear& right);

/// A value that equals the sum. `one` is the graph's constant 1, once that has been needed.
Value materialise(const Linear& sum, Graph& graph, std::optional<Value>& one);

}  // namespace provenn::systems
