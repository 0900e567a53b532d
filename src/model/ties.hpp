#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "base/context.hpp"
#include "model/graph.hpp"
#include "model/linear_sum.hpp"

namespace provenn {

/// Finds the exact value, at one input, of a staircase's argument that may lie on a jump.
///
/// No precision settles such a tie, and ties are common: a binarised layer sums ±1 to zero, and a
/// maximum is compared with its own operands. This works back from the argument in rationals, and
/// stops at values whose enclosures are points, such as earlier staircases. A smooth value stays a
/// symbol, which may cancel.
class TieBreaker {
 public:
  /// `enclosure` is asked only about the values that an argument depends on.
  TieBreaker(const Graph& graph, std::span<const Rational> inputs, Context& context,
             std::function<Interval(Value)> enclosure)
      : graph_(graph), inputs_(inputs), context_(context), enclosure_(std::move(enclosure)) {}

  /// The value's enclosure must be finite.
  std::optional<Rational> exact_value(Value value);

 private:
  const LinearSum& sum_of(Value value, int depth);
  std::optional<LinearSum> expand(const Node& node, std::size_t element, int depth);
  std::optional<LinearSum> winner(const Node& node, std::size_t element, int depth);

  const Graph& graph_;
  std::span<const Rational> inputs_;
  Context& context_;
  std::function<Interval(Value)> enclosure_;
  std::unordered_map<Value, LinearSum> sums_;
};

}  // namespace provenn
