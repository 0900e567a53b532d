#pragma once

#include "search/problem.hpp"

namespace provenn {

/// Decides a region that falls into a few *cells*, on each of which the network is constant. That
/// is so if each free input is an integer or is read only by staircases, as the position of a patch
/// is by a cast. Intervals bound ever smaller boxes of cells, and a single cell is evaluated at one
/// of its points. Returns false if the region is not of that kind, or some cell stays undecided.
bool solve_by_cells(const Problem& problem);

}  // namespace provenn
