#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/skeleton.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn {

/// A graph on one box.
struct Condensed {
  Skeleton skeleton;
  /// An enclosure of each value of the graph.
  std::vector<Interval> ranges;
  /// For each maximum and minimum, an enclosure of its left operand less its right one.
  std::vector<Interval> differences;
};

struct CondenseOptions {
  /// So many steps optimise the slopes for each neuron's bounds before the sweep goes on (α-CROWN).
  /// Over many narrow layers that keeps most ReLUs stable, where plain bounds diverge.
  std::size_t steps = 0;
  /// With more units than this the bounds have diverged all the same, and there is no result.
  std::size_t most_units = std::numeric_limits<std::size_t>::max();
  /// Whether a value that rounding dominates may become an anchor. A proof cannot name one.
  bool anchors = true;
  std::size_t threads = 1;
};

/// Makes the skeleton of a graph in one sweep, bounding each neuron as it comes. `box` has a range
/// for each of the graph's inputs, and those listed in `free` become the skeleton's inputs.
/// Nothing if a value cannot be bounded on the box. A shape is over the free inputs.
std::optional<Condensed> condense(const Graph& graph, std::span<const Interval> box,
                                  std::span<const std::size_t> free, std::span<const Atom> atoms,
                                  Context& context, const RegionShape* shape = nullptr,
                                  CondenseOptions options = {});

}  // namespace provenn
