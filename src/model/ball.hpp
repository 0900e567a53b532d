#pragma once

#include <span>
#include <vector>

#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// The inputs whose Euclidean distance from `centre` is at most `radius`.
struct Ball {
  std::vector<double> centre;
  double radius = 0;

  Rational squared_distance(std::span<const Rational> inputs) const;
  bool contains(std::span<const Rational> inputs) const;
  /// Adds the squared distance to a graph, and returns the formula that says `contains`.
  Formula encode(Graph& graph) const;
  /// Moves a point to just within the radius, if it is not. This is for heuristics.
  void project(std::span<double> point) const;
};

}  // namespace provenn
