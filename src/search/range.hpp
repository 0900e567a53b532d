#pragma once

#include <span>
#include <vector>

#include "provenn/result.hpp"
#include "search/bracket.hpp"

namespace provenn {

/// Brackets the least and the greatest of each atom's sum, to `precision`, where the query's
/// formula holds. With an infinite precision, one pass of bounds is all. `known` is empty or has
/// true ranges to start from. It stays true when a limit stops the search, and ends empty if the
/// formula is seen to hold nowhere. The decision has no witness; it is undecided if a bracket
/// stayed wide.
Decision find_ranges(const Query& region, std::span<const Atom> sums, double precision,
                     const Decide& decide, Context& context, std::vector<OutputRange>& known);

/// An atom whose sum is the value, for each of them.
std::vector<Atom> sums_of(const Values& values);

}  // namespace provenn
