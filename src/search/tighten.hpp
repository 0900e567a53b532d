#pragma once

#include <cstddef>
#include <optional>

#include "search/problem.hpp"

namespace provenn {

/// The case with every unit's bounds optimised, from the first layer to the last: by an LP if the
/// skeleton is small, and else by `steps` of ascent on slopes that are each bound's own. Nothing if
/// bounds cross, which refutes the case.
std::optional<Case> tighten(const Problem& problem, const Case& start, std::size_t steps,
                            std::size_t threads, Deductions& deductions);

}  // namespace provenn
