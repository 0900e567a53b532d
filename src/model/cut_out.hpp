#pragma once

#include "model/graph.hpp"

namespace provenn {

/// The part of a graph that computes `outputs`, which must depend on no inputs but the given ones.
Graph cut_out(const Graph& graph, const Values& inputs, const Values& outputs);

}  // namespace provenn
