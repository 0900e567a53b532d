#pragma once

#include "model/jani/query.hpp"
#include "policy/task.hpp"
#include "provenn/result.hpp"

namespace provenn::policy {

/// Answers a query on the task's explicit states. Its runs must stop only where the query is
/// settled. At a limit this throws, and leaves in the result the bounds that it has proved.
void answer_query(const SafetyTask& task, const jani::PctlQuery& query, Context& context,
                  Result& result);

}  // namespace provenn::policy
