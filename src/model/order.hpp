#pragma once

#include "model/formula.hpp"
#include "model/graph.hpp"

// Probabilities are in the order of their logits. To compare the logits is exact, its bounds are
// far tighter, and its gradient does not vanish where a softmax saturates.
namespace provenn {

/// The earliest values that are found to be in the same order as the scores at every input, ties
/// included. The scores are defined wherever those are.
Values earliest_in_order(const Graph& graph, Values scores);

/// A formula with the same meaning, whose comparisons of two values are of such earliest ones.
Formula compare_earliest(const Graph& graph, const Formula& formula);

}  // namespace provenn
