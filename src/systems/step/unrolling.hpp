#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "model/cone.hpp"
#include "model/query.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {

/// Transitions of many steps in one graph.
class Unrolling {
 public:
  /// A transition in terms of this graph.
  struct Leg {
    Formula guard{};
    Formula kept{};
    Values next{};
    std::vector<std::optional<Value>> picks{};
  };

  /// `state` is the `next` of the leg before, and empty for the start.
  Leg append(const Transition& transition, const Values& state);
  /// New inputs, which may have infinite ends.
  Values add_inputs(std::span<const Interval> box);

  const Graph& graph() const { return graph_; }
  /// Encloses the range of each input.
  std::vector<Interval> box() const;
  /// Is there an input, within the ranges of the choices, that meets the condition?
  Query query(Formula condition) const;

  /// The run along these legs, the start's first, at these inputs of the graph.
  Run run_at(std::span<const Leg> legs, std::span<const Rational> inputs, Context& context) const;

 private:
  Graph graph_;
  std::vector<Formula> bounds_;
};

/// The formula with each value replaced by where it went.
Formula moved(const Formula& formula, const Values& places);

/// The value lies in the range, whose infinite ends say nothing.
Formula lies_in(Value value, Interval range);

}  // namespace provenn::systems
