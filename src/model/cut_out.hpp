#pragma once

#include <vector>

#include "model/graph.hpp"

namespace provenn {

/// For each value, whether it depends on no inputs but the given ones.
std::vector<bool> computable_from(const Graph& graph, const Values& inputs);

/// The part of a graph that computes `outputs`, which must depend on no inputs but the given ones.
Graph cut_out(const Graph& graph, const Values& inputs, const Values& outputs);

/// The same with all the guards on those inputs. A reader simplifies by what a guard ensures, such
/// as that an integer does not wrap around, so an output may rest on a guard that it does not read.
/// In a graph that `has_steps`, every node that may be undefined counts as a guard.
Graph cut_out_with_guards(const Graph& graph, const Values& inputs, const Values& outputs);

}  // namespace provenn
