#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// A piecewise-linear graph with one more input t, by which every constant is scaled. Sums, maxima
/// and minima commute with a positive factor. So where t > 0 and the other inputs are t · x, each
/// value is t times the one that the original has at x.
class Homogenised {
 public:
  /// The graph must be piecewise linear. `fixed` has, for each input, its value if it has only one.
  /// Such an input stays in the graph, but nothing reads it.
  Homogenised(const Graph& original, std::span<const std::optional<Rational>> fixed,
              Context& context);

  /// The formula that holds at (t · x, t) exactly where the given one holds at x.
  Formula scaled(const Formula& formula) const;

  Graph graph;  ///< Its inputs are the original's, and then t.
  Value t = 0;

 private:
  Values plain(const Values& constants);
  Values scaled(const Values& values);
  void add_product(const Node& node);

  std::vector<std::optional<Rational>> constants_;  // For each value of the original.
  Values moved_;                                    // For each that is no constant.
};

}  // namespace provenn
