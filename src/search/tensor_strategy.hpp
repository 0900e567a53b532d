#pragma once

#include <cstdint>

#include "search/problem.hpp"

namespace provenn {

enum class TensorOutcome : std::uint8_t {
  done,       ///< The region is proved, or the findings are settled.
  postponed,  ///< Only of a brief turn: the region needs a search on tensors.
  skeleton,   ///< The search goes on with the root's skeleton. If it has none, `condense` makes it.
};

/// Starts a region whose skeleton would be dear to make from scalars, with cheap things first: the
/// centre, an attack, and ever dearer bounds, all on tensors. It leaves other regions alone.
TensorOutcome solve_on_tensors(Problem& problem, double share, bool brief, Deductions& deductions);

}  // namespace provenn
