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
/// its range ends as a single value. An input of a choice is cut between two of its values, and
/// each box is then narrowed to the rows that are left, so that fixing one bit fixes its group.
std::unique_ptr<Search> input_split(const Problem& problem, const Case& start);

/// Decides one region of a query by `input_split` alone, with no attack before it. That suits a
/// client with very many small queries. It writes no proof, and the query must have no ball.
Decision decide_by_input_split(const Query& query, const Region& region, Context& context,
                               const Effort& effort);

}  // namespace provenn
