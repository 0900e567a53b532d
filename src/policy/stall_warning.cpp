#include "policy/stall_warning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "base/parameters.hpp"
#include "policy/explicit/explicit_search.hpp"
#include "policy/explicit/sampling.hpp"
#include "policy/network/chooser.hpp"

namespace provenn::policy {
namespace {

std::optional<Run> look_briefly(const SafetyTask& task, Context& context) {
  const double work = context.parameters().policy_stall_search_work;
  auto conclusion = explicit_search(task, context)->take_turn(context, work);
  if (!conclusion) conclusion = sampling(task, context)->take_turn(context, work);
  return conclusion ? conclusion->run : std::nullopt;
}

// The count of work ends the search within a fraction of a second, but it leaves out some costs,
// such as that of a very large guard. A time limit covers those, and it leaves time to deliver the
// verdict. With one thread, the warnings do not depend on the machine.
Options options_aside(const Context& context) {
  constexpr double most_seconds = 5;
  Options options = context.options();
  options.timeout = std::min(most_seconds, (options.timeout - context.seconds()) / 2);
  options.threads = 1;
  options.on_progress = {};
  return options;
}

void look_and_warn(const SafetyTask& task, const std::optional<Expression>& goal,
                   Context& context) {
  // A context of its own keeps this out of the statistics.
  Context aside(options_aside(context), context.parameters());
  SafetyTask filtered = task;
  filtered.semantics.applicability_filter = true;
  if (const auto run = look_briefly(filtered, aside); run && run->ending == Ending::unsafe) {
    context.warn(fmt::format(
        "the policy is safe only because it stalls: with --applicability-filter, it reaches an "
        "unsafe state in {} steps",
        run->states.size() - 1));
    return;
  }
  SafetyTask strict = task;
  strict.semantics.stall_is_unsafe = true;
  if (goal) strict.semantics.terminal = *goal;
  if (const auto run = look_briefly(strict, aside); run && run->ending == Ending::stall) {
    context.warn(
        "the policy may be safe only because it stalls: some run stops, short of any goal, at an "
        "inapplicable action; --stall-is-unsafe shows it");
  }
}

}  // namespace

void warn_of_stalling(const SafetyTask& task, const std::optional<Expression>& goal,
                      Context& context) {
  if (task.policy == nullptr) return;
  if (task.semantics.applicability_filter || task.semantics.stall_is_unsafe) return;
  try {
    look_and_warn(task, goal, context);
  } catch (const Stopped&) {
    return;  // The verdict stands, as it does in the two cases below.
  } catch (const std::bad_alloc&) {
    return;
  } catch (const UndecidedTie&) {
    return;
  }
}

}  // namespace provenn::policy
