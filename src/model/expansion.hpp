#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/graph.hpp"

namespace provenn {

/// Encloses every value of a graph at one point, however deep the graph is.
///
/// An enclosure of the rounding error passes through a matrix W by |W|, so it grows tenfold or more
/// in each layer, though the error itself does not. Doubles are therefore used up after a dozen
/// layers. This starts with them, and then doubles the precision until `is_enough` accepts the
/// enclosures, or until more precision narrows no more of them.
std::vector<Interval> enclose_at(const Graph& graph, std::span<const Rational> inputs,
                                 Context& context,
                                 const std::function<bool(std::span<const Interval>)>& is_enough);

/// Whether an enclosure's width is at most a share of its magnitude, or next to nothing.
inline bool is_narrow(Interval range, double share) {
  return range.finite() && range.width() <= share * range.magnitude() + 1e-100;
}

}  // namespace provenn
