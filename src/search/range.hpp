#pragma once

#include <string>
#include <vector>

#include "provenn/result.hpp"
#include "search/bracket.hpp"

namespace provenn {

/// Brackets the least and the greatest of each of `values`, to `precision`, where the query's
/// formula holds. `known` stays true when a limit stops the search, and ends empty if the formula
/// holds nowhere. The decision has no witness; it is undecided if a bracket stayed wide.
Decision find_ranges(const Query& region, const Values& values, double precision,
                     const Decide& decide, Context& context, std::vector<OutputRange>& known);

}  // namespace provenn
