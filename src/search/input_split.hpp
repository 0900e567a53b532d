#pragma once

#include <memory>

#include "search/search.hpp"

namespace provenn {

/// Branch and bound that halves the input box. Each node narrows its parent's skeleton, refutes
/// what it can of the goal, clips the box to the rest, and splits the input most to blame for the
/// gap. Where rounding is all that keeps a node open, rational arithmetic decides it. So this
/// search is complete for piecewise-linear networks, and it is the fastest when there are few
/// inputs.
///
/// An integer input is cut between two integers, as in integer programming (Land and Doig 1960), so
/// its range ends as a single value. No other search can tell an integer from a fraction: they
/// bound the query over the reals, which is sound, and give up on what only fractions violate.
std::unique_ptr<Search> input_split(const Problem& problem, const Case& start);

/// Decides one region of a query by `input_split` alone, with no attack before it. That suits a
/// client with very many small queries. It writes no proof, and the query must have no ball.
Decision decide_by_input_split(const Query& query, const Region& region, Context& context,
                               const Effort& effort);

}  // namespace provenn
