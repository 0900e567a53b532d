#pragma once

#include <cstddef>
#include <optional>

#include "search/problem.hpp"

namespace provenn {

/// The case with every unit's bounds optimised, from the first layer to the last: by an LP if the
/// skeleton is small, and else by `steps` of ascent on slopes that are each bound's own. Nothing if
/// bounds cross, which refutes the case.
///
/// `assumed` are atoms that every counterexample of the case meets, in rising order. Near the end
/// of a proof they leave only a corner of the box, on which neurons vary far less (INVPROP: Kotha
/// et al. 2023). A proof has no step for that.
std::optional<Case> tighten(const Problem& problem, const Case& start, std::size_t steps,
                            std::size_t threads, Deductions& deductions,
                            std::span<const std::uint32_t> assumed = {});

}  // namespace provenn
