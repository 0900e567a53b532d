#pragma once

#include <map>

#include "model/graph.hpp"

// Automatic differentiation, which adds the derivatives to a graph as more values. Bounds, attacks
// and replay then treat them as they do any others.
//
// At a kink a derivative is the slope of one of the pieces that meet there, and a ReLU's is 0. So
// along any line it is the true derivative at all but isolated points. These functions throw
// `InputError` if a result jumps as the inputs move, since its slopes then say nothing of it.
namespace provenn {

/// The derivative of a value by each of the given inputs, in one backward pass.
Values add_gradient(Graph& graph, Value result, const Values& inputs);

/// The derivative of each result as some inputs move, each at the speed of the value that it maps
/// to, in one forward pass.
Values add_tangents(Graph& graph, const Values& results, const std::map<Value, Value>& speeds);

}  // namespace provenn
