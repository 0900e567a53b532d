#pragma once

#include <memory>

#include "search/phase_search.hpp"
#include "search/search.hpp"
#include "search/stalled_case.hpp"

namespace provenn {

/// Branch and bound on neurons with an LP at each node, on all threads, each of which runs a
/// `PhaseSearch`. The case's skeleton must suit `TriangleLp`.
std::unique_ptr<Search> lp_split(const Problem& problem, const Case& start);

}  // namespace provenn
