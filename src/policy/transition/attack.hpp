#pragma once

#include <optional>

#include "policy/network/chooser.hpp"
#include "policy/states/state_set.hpp"

namespace provenn::policy {

/// Looks for a state of the set in which the policy chooses the output: from the best of a few
/// random states, it climbs the output's lead over its rivals in integer steps.
std::optional<State> attack(const SafetyTask& task, const StateSet& set, Output output,
                            Chooser& chooser, Random& random, Budget& budget);

}  // namespace provenn::policy
