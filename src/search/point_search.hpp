#pragma once

#include "search/problem.hpp"

namespace provenn {

/// Decides a region of a large network that has only a few points, by evaluating each. Bounds would
/// begin with the same work at the centre, and need the graph a second time as tensors. Returns
/// false if the region is not of that kind, or some point stays undecided.
bool solve_by_points(const Problem& problem);

}  // namespace provenn
