#pragma once

#include <memory>

#include "search/search.hpp"

// A region whose free inputs are all integers has finitely many points, and each can be evaluated.
// Across jumps, such as those of an embedding, bounds seldom decide before the points are apart.
namespace provenn {

/// Decides a region by evaluating each point, if that costs no more than its first bounds would.
/// Returns false if the region is not of that kind, or some point stays undecided.
bool solve_by_points(const Problem& problem, double share);

/// The same as a search that can compete with others. Null if there are too many points.
std::unique_ptr<Search> point_search(const Problem& problem);

}  // namespace provenn
