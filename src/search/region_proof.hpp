#pragma once

#include <vector>

#include "search/problem.hpp"

// The start of a query's proof: from its formula to a bounded box for each region.
namespace provenn {

/// Writes the query's own record, and returns the one that each region must write.
std::vector<RecordId> split_into_regions(const std::vector<Region>& regions, const Effort& effort);

/// Derives the region's limits. For an empty region, that closes the branch.
void prove_limits(const Problem& problem, Deductions& deductions);

}  // namespace provenn
