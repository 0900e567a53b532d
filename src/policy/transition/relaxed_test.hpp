#pragma once

#include "policy/network/chooser.hpp"
#include "policy/states/state_set.hpp"

namespace provenn::policy {

/// Asks the engine whether the policy chooses the output at some real point of the set. `no` then
/// holds for the integers too, and `yes` is said if the nearest state happens to be a witness.
Solution relaxed_test(const Task& task, const StateSet& set, Output output, Chooser& chooser,
                      Budget& budget);

}  // namespace provenn::policy
