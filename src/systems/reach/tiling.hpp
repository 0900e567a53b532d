#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "systems/domains/state_set.hpp"

// Ways to cover the states of some cells by other cells.
namespace provenn::systems {

using Covariance = std::vector<std::vector<double>>;

/// The sides, still with empty ranges, of a patch that fits points with this covariance. `scales`
/// make the coordinates comparable, and those marked `upright` get no slant.
std::vector<Patch::Side> fit_sides(Covariance covariance, const Cell::Pattern& pattern,
                                   std::span<const double> scales,
                                   const std::vector<bool>& upright);

/// The coordinate that has the most values among the patterns.
std::size_t most_varied(const std::vector<const Cell::Pattern*>& patterns);

/// The cells by pattern. While there are too many patterns, the coordinate with the most values
/// ceases to be fixed, and `has_freed` is set.
std::vector<std::vector<Cell>> by_pattern(std::vector<Cell> cells, std::size_t most_patterns,
                                          bool& has_freed);

/// One cell for some of the same pattern, which keeps the symbols that they share.
Cell join_all(std::span<Cell> cells);

/// Cuts cells of one pattern to about a `pitch` along each coordinate, and puts a parallelotope
/// round each cluster of the pieces. Small cells keep the relaxations tight, even where the loop
/// stretches the states, and clustering keeps their number from growing with the steps.
std::vector<Cell> tile(std::vector<Cell> cells, std::span<const double> pitches, double& work,
                       Context& context);

}  // namespace provenn::systems
