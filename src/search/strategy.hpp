#pragma once

#include <memory>

#include "bounds/relaxed_network.hpp"
#include "search/problem.hpp"

namespace provenn {

/// Decides the root case of a problem: by bounds, by attack, and then by whichever searches its
/// shape and their progress favour. `share` is the problem's part of the query, in reports of
/// progress.
///
/// A brief turn leaves out all that is slow, and returns false if that was not enough.
bool solve(const Problem& problem, double share, bool brief, Deductions& deductions);

/// Searches a root that is on tensors, by splitting neurons. Returns false after `most_work`, or at
/// a subproblem which only a skeleton can decide.
bool solve_by_neurons(const Problem& problem, std::shared_ptr<const RelaxedNetwork> network,
                      double most_work, double share, Deductions& deductions);

}  // namespace provenn
