#pragma once

#include <span>

#include "search/exact_model.hpp"

namespace provenn {

/// Writes the steps that close a branch which `decide_exactly` has found safe: splits of cases and
/// ReLUs, down to linear programs whose rational Farkas multipliers the checker can add up.
void prove_exactly(const Problem& problem, std::span<const Interval> box, const Goal::Open& open,
                   std::span<const Phase> phases, Deductions& deductions);

/// Writes such steps for a branch in which the goal's atoms on inputs alone cannot be met.
void prove_no_input(const Problem& problem, Deductions& deductions);

}  // namespace provenn
