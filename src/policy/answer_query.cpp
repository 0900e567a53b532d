#include "policy/answer_query.hpp"

#include <fmt/core.h>

#include <cassert>

#include "policy/probability/bounds.hpp"
#include "policy/replay.hpp"

namespace provenn::policy {
namespace {

void report_bounds(const jani::PctlQuery& query, Interval bounds, Result& result) {
  const jani::StateFormula* shown = query.shown();
  if (shown == nullptr) return;
  // Adding zero turns -0 into 0.
  bounds = {bounds.lower + 0.0, bounds.upper + 0.0};
  if (shown->is_probability()) {
    result.probability = {std::max(0.0, bounds.lower), std::min(1.0, bounds.upper)};
  } else {
    result.expectation = {bounds.lower, bounds.upper};
  }
}

}  // namespace

void answer_query(const SafetyTask& task, const jani::PctlQuery& query, Context& context,
                  Result& result) {
  result.method = "explicit";
  Findings found;
  try {
    check_explicitly(task, query, {}, found, context);
  } catch (const std::exception&) {
    report_bounds(query, found.bounds, result);
    throw;
  }
  if (found.fault) replay(task, *found.fault, context);
  assert(found.is_finished);
  report_bounds(query, found.bounds, result);

  if (found.witness) result.trace = replay(task, *found.witness, context);
  if (found.loops_to) {
    result.argument =
        *found.loops_to + 1 == result.trace.size()
            ? "nothing fires in the run's last state, so it stays there for ever"
            : fmt::format("the run's last state is that of step {}, so it repeats for ever",
                          *found.loops_to);
  }
  result.verdict = found.is_met ? Verdict::holds : Verdict::violated;
}

}  // namespace provenn::policy
