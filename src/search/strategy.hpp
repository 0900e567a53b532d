#pragma once

#include "search/problem.hpp"

namespace provenn {

/// Decides the root case of a problem: by bounds, by attack, and then by whichever searches its
/// shape and their progress favour. `share` is the problem's part of the query, in reports of
/// progress.
///
/// A brief turn leaves out all that is slow, and returns false if that was not enough.
bool solve(const Problem& problem, double share, bool brief, Deductions& deductions);

/// Attacks a region of a large network before it has a root, since that takes longer to make than
/// most counterexamples take to find.
void scout(Problem& problem);

}  // namespace provenn
