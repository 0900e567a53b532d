#pragma once

#include <string>
#include <vector>

#include "model/graph.hpp"

namespace provenn {

/// For each value, whether it is computed from constants alone.
std::vector<bool> find_constants(const Graph& graph);
/// Whether any of the values depends on an input. It looks no further than it must, and takes that
/// for granted of a matrix product and a `log_add`.
bool any_varies(const Graph& graph, const Values& values);

/// In words, something that keeps the graph from being piecewise linear; empty if nothing does.
std::string find_curve(const Graph& graph);

}  // namespace provenn
