#pragma once

#include "search/decide.hpp"
#include "search/region.hpp"

namespace provenn {

/// Decides a query that leaves some input without a bound, as `missing` has told, by queries that
/// bound every input. Counterexamples are sought in growing boxes. All that lies outside one such
/// box is then a single bounded query about the homogenised network. Warns of the missing bound, or
/// throws `InputError` if the graph is not piecewise linear.
Decision decide_unbounded(const Query& query, const MissingBound& missing, Context& context,
                          const Effort& effort);

}  // namespace provenn
