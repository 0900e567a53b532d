#pragma once

#include <cstdint>
#include <span>

#include "search/exact_model.hpp"

namespace provenn {

enum class LeafOutcome : std::uint8_t { safe, violated, undecided };

/// Decides the open parts of the goal on a box of the free inputs, in rational arithmetic on the
/// graph as it was read. Its time grows exponentially with the ReLUs that are unstable on the box.
/// A smooth value counts as anything in its enclosure, so only then can it stay undecided.
/// Exact arithmetic says nothing of float32 inference: for that, it only tries the box's middle.
/// If the outcome is `safe`, and only then, the deductions get the steps that close the branch.
LeafOutcome decide_exactly(const Problem& problem, std::span<const Interval> box,
                           const Goal::Open& open, Deductions& deductions,
                           std::span<const Phase> phases = {});

/// Counts the units that the listed atoms depend on, as a guess at what deciding exactly would
/// cost.
std::size_t relevant_units(const Skeleton& skeleton, std::span<const std::uint32_t> atoms);

}  // namespace provenn
