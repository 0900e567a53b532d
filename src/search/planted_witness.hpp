#pragma once

#include <span>
#include <stdexcept>
#include <vector>

#include "base/context.hpp"
#include "bounds/goal.hpp"
#include "bounds/skeleton.hpp"

namespace provenn {

/// Names the step of a search that has excluded a planted witness.
class LostWitness : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// A counterexample that a test knows beforehand, as CaDiCaL's testers plant a solution. A search
/// that is given one goes on past the witnesses that it finds, and throws `LostWitness` at the
/// first bound, split or refutation that excludes it. That names the faulty step, which a wrong
/// verdict does not.
class PlantedWitness {
 public:
  /// The graph must be piecewise linear, and outlive the witness.
  PlantedWitness(const Graph& graph, std::vector<Rational> inputs, Context& context);

  const std::vector<Rational>& inputs() const { return inputs_; }
  bool meets(const Goal& goal, const Goal::Open& open, std::size_t part = 0) const;
  /// Whether the argument of the neuron behind a unit is within bounds. Other units say nothing.
  bool is_within(const Unit& unit, Interval bounds) const;

 private:
  const Graph& graph_;
  std::vector<Rational> inputs_;
  std::vector<Rational> values_;
};

}  // namespace provenn
