#include "policy/portfolio.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <functional>

#include "policy/cegar.hpp"
#include "policy/explicit_search.hpp"
#include "policy/sampling.hpp"

namespace provenn::policy {
namespace {

// A method is set up at its first turn, and dropped if it gives up.
struct Contestant {
  std::function<std::unique_ptr<Method>()> make;
  std::unique_ptr<Method> method{};
  bool is_out = false;

  void drop() {
    is_out = true;
    method.reset();
#ifdef __GLIBC__
    malloc_trim(0);  // The memory limit counts what the allocator keeps.
#endif
  }
};

std::optional<Run> look_briefly(const Task& task, Context& context) {
  constexpr double work = 2e7;
  auto conclusion = explicit_search(task, context)->take_turn(context, work);
  if (!conclusion) conclusion = sampling(task, context)->take_turn(context, work);
  return conclusion ? conclusion->run : std::nullopt;
}

}  // namespace

Conclusion run_portfolio(const Task& task, const Expressions& hints,
                         const Enhancements& enhancements, Context& context, DiagramBuilder* set) {
  Contestant walks{[&] { return sampling(task, context); }};
  Contestant search{[&] { return explicit_search(task, context); }};
  Contestant refinement{
      [&] { return std::make_unique<Cegar>(task, hints, enhancements, context); }};

  const auto turn = [&](Contestant& contestant, double work) -> std::optional<Conclusion> {
    if (contestant.is_out) return std::nullopt;
    const bool is_last = search.is_out || refinement.is_out;
    try {
      if (!contestant.method) contestant.method = contestant.make();
      auto conclusion = contestant.method->take_turn(context, work);
      if (!conclusion || conclusion->undecided.empty() || is_last) return conclusion;
      contestant.drop();
    } catch (const Stopped& stopped) {
      // The method that meets the memory limit makes room for the other.
      if (stopped.cause() != Stopped::Cause::memory || is_last) throw;
      (&contestant == &refinement ? refinement : search).drop();
      walks.method.reset();
    } catch (const UndecidedTie&) {
      // Only the refinement looks at states that no run reaches.
      if (&contestant != &refinement || is_last) throw;
      refinement.drop();
    }
    return std::nullopt;
  };

  const auto finish = [&](Contestant& winner, Contestant& loser, const Conclusion& conclusion) {
    if (set == nullptr || !conclusion.holds()) return conclusion;
    walks.drop();
    loser.drop();
    winner.method->hand_over(*set);
    return conclusion;
  };

  // What sampling finds at all, it mostly finds early. The other two get about equal time: a unit
  // of refinement is the quicker.
  constexpr double long_turn = 2e8;
  for (double work = 1e6;; work *= 1.25) {
    if (auto found = turn(walks, std::min(work, long_turn) + work / 16)) return *found;
    if (auto found = turn(search, work)) return finish(search, refinement, *found);
    if (auto found = turn(refinement, 2 * work)) return finish(refinement, search, *found);
  }
}

void warn_of_stalling(const Task& task, const std::optional<Expression>& goal, Context& context) {
  if (task.semantics.applicability_filter || task.semantics.stall_is_unsafe) return;
  Task filtered = task;
  filtered.semantics.applicability_filter = true;
  Task strict = task;
  strict.semantics.stall_is_unsafe = true;
  if (goal) strict.semantics.terminal = *goal;

  // A context of its own keeps this out of the statistics.
  Options options = context.options();
  options.timeout -= context.seconds();
  options.on_progress = {};
  Context aside(options);
  try {
    if (const auto run = look_briefly(filtered, aside); run && run->ending == Ending::unsafe) {
      context.warn(fmt::format(
          "the policy is safe only because it stalls: with --applicability-filter, it reaches an "
          "unsafe state in {} steps",
          run->states.size() - 1));
    } else if (const auto stall = look_briefly(strict, aside);
               stall && stall->ending == Ending::stall) {
      context.warn(
          "the policy may be safe only because it stalls: some run stops, short of any goal, at an "
          "inapplicable action; --stall-is-unsafe shows it");
    }
  } catch (const Stopped&) {
    return;  // The verdict stands.
  } catch (const UndecidedTie&) {
    return;
  }
}

}  // namespace provenn::policy
