#pragma once

#include "policy/enhancements.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

class DiagramBuilder;

/// Lets sampling, explicit search, boxes and refinement take turns, of growing length, until one
/// concludes. The hints are predicates for the refinement. If the task holds, `set` gets the
/// inductive invariant that shows it.
Conclusion run_portfolio(const SafetyTask& task, const Expressions& hints,
                         const Enhancements& enhancements, Context& context, DiagramBuilder* set);

}  // namespace provenn::policy
