#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "base/context.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// Tells whether two nodes compute exactly the same function of their operands. It compares each
/// pair of matrices once, so their graphs must outlive it.
class RuleComparison {
 public:
  bool are_same(const Node& a, const Node& b);

 private:
  std::map<std::pair<const Coefficients*, const Coefficients*>, bool> known_;
};

/// A graph with the same inputs and the same function as another one.
struct PairedGraph {
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  Values places{};    ///< Where each value of the other graph went.
  Value leading = 0;  ///< The leading values are among the first so many.
};

/// Finds two runs of one network, or of two networks with similar weights, in a graph. What they
/// compute alike is computed once, and their other layers of neurons stand side by side as `twins`.
/// The first `leading` values stay ahead of the rest. Nothing if the graph has no such runs.
/// With a `formula`, only the outputs and the values that it reads are sure to keep their meaning.
std::optional<PairedGraph> pair_runs(const Graph& graph, Value leading, Context& context,
                                     const Formula* formula = nullptr);

}  // namespace provenn
