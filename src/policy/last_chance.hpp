#pragma once

#include <optional>

#include "policy/task.hpp"
#include "provenn/result.hpp"

namespace provenn::policy {

/// Looks for the last state of an unsafe run in which an applicable action keeps every run safe,
/// whatever the outcomes and the edges that no policy controls, if safe actions are taken from then
/// on. It gives a step only if that is proved to be the last. The statistic
/// `lost_steps` counts the states at the run's end that are proved to have no such action.
///
/// The search takes a bounded amount of work, and a limit ends it without an exception.
std::optional<LastChance> find_last_chance(const SafetyTask& task, const Run& run,
                                           Context& context);

}  // namespace provenn::policy
