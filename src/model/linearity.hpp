#pragma once

#include <string>
#include <vector>

#include "model/graph.hpp"

namespace provenn {

/// For each value, whether it is computed from constants alone.
std::vector<bool> find_constants(const Graph& graph);

/// In words, something that keeps the graph from being piecewise linear; empty if nothing does.
std::string find_curve(const Graph& graph);

}  // namespace provenn
