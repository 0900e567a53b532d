#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/formula.hpp"

// What `radius` and `range` ask, as formulas.
namespace provenn {

/// A class around a point. `RadiusQuestion` explains the fields.
struct Robustness {
  std::vector<double> point{};
  bool lowest_wins = false;
  std::optional<std::size_t> label{};
  std::optional<std::size_t> rival{};
  std::vector<double> lower{};
  std::vector<double> upper{};

  /// These throw `InputError` if the fields do not suit each other or the graph.
  std::size_t find_class(const Graph& graph) const;
  Formula class_changes(const Graph& graph) const;
  std::vector<Interval> domain() const;
  Formula in_domain(const Graph& graph) const;
};

/// An input is at most `radius` from `centre`.
Formula near(Value input, const Rational& centre, const Rational& radius);
/// The formula holds with each input at most `radius` from the point.
Formula within_cube(const Formula& formula, const Graph& graph, const std::vector<double>& point,
                    const Rational& radius);

/// All that a formula says of a graph's inputs alone.
Formula input_part(const Formula& formula, const Graph& graph);
/// The formula holds, and the value passes `bound`: downwards if `side` is -1, and upwards if 1.
Formula passes(const Formula& formula, Value value, double bound, int side);

}  // namespace provenn
