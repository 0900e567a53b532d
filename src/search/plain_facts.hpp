#pragma once

#include <span>
#include <vector>

#include "search/decide.hpp"
#include "search/region.hpp"

namespace provenn {

/// Takes from each region the atoms that `is_impossible` refutes, and marks it empty if no goal is
/// left. Returns the regions that have lost some, as they were.
std::vector<Region> apply_plain_facts(const Query& query, std::span<Region> regions,
                                      Context& context);

/// A sigmoid is below 1, but float32 inference rounds it to 1, and a softmax may sum to a little
/// more. That is the number format's doing and the same in any model, so it leaves the verdict
/// alone. This warns if a run of the model meets the goal of one of the regions.
void warn_of_saturation(const Query& query, std::span<const Region> regions, const Effort& effort,
                        Context& context);

}  // namespace provenn
