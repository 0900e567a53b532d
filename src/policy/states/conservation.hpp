#pragma once

#include <span>

#include "policy/states/rules.hpp"

namespace provenn::policy {

/// An inductive invariant made of conservation laws: linear sums that no move changes, such as the
/// number of packages, each within the range that it has in the start states.
StateSet conserved_states(const SafetyTask& task, std::span<const Rule> rules, Context& context);

}  // namespace provenn::policy
