#pragma once

#include "base/context.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

// What is true of a graph's values by its structure, on any box, wherever they are defined. Bounds
// cannot show such facts, since they lose a rounding at each step and forget what values share.
namespace provenn {

/// Gives `limits` to the sums of squares that are under a root or a logarithm, and to the numbers
/// that are divided by the root of a sum of their own squares, as in a layer normalisation.
void find_limits(Graph& graph, Context& context);

/// The most that one of `count` numbers can be, if `share` times the sum of their squares is at
/// most one. It is less if they are known to sum to zero.
Interval limits_of_standardized(std::size_t count, double share, bool sum_to_zero);

/// Whether the atom is false because of such limits, the range of a function, as that a sigmoid is
/// below 1, or because the shares of a softmax sum to one.
bool is_impossible(const Graph& graph, const Atom& atom);

}  // namespace provenn
