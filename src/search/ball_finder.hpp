#pragma once

#include <optional>

#include "model/query.hpp"

namespace provenn {

/// The same query, with each conjunct that is an L1 or L2 ball moved from the formula to `balls`.
/// Such a conjunct limits a positive sum of magnitudes, or of squares, of inputs or differences of
/// two inputs, each less a constant. The nodes that served only those are dropped, and they all
/// come after the graph's outputs. Nothing if there is no such conjunct.
std::optional<Query> with_balls_found(const Query& query);

}  // namespace provenn
