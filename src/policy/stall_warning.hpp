#pragma once

#include <optional>

#include "policy/task.hpp"

namespace provenn::policy {

/// For a task that holds: looks briefly for signs that stalling is the reason, and warns of them.
/// This is only advice, so its work is bounded, and at a limit it returns and says nothing.
void warn_of_stalling(const SafetyTask& task, const std::optional<Expression>& goal,
                      Context& context);

}  // namespace provenn::policy
