#pragma once

#include <vector>

#include "model/formula.hpp"

namespace provenn {

/// For each value, whether it is an input that only ever meets weights of zero, as a feature does
/// that a model was made to ignore. Whatever the graph reads in its place, the outputs and the
/// formula's computed values stay the same, and each value is defined where it was.
std::vector<bool> find_idle_inputs(const Graph& graph, const Formula& formula);

}  // namespace provenn
