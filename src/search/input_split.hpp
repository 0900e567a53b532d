#pragma once

#include <memory>

#include "search/search.hpp"

namespace provenn {

/// Branch and bound that halves the input box. Each node narrows its parent's skeleton, refutes
/// what it can of the goal, clips the box to the rest, and splits the input most to blame for the
/// gap. Where rounding is all that keeps a node open, rational arithmetic decides it. So this
/// search is complete for piecewise-linear networks, and it is the fastest when there are few
/// inputs.
std::unique_ptr<Search> input_split(const Problem& problem, const Case& start);

}  // namespace provenn
