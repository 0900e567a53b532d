#include "policy/last_chance.hpp"

#include <algorithm>
#include <new>

#include "base/parameters.hpp"
#include "policy/safety_game.hpp"

namespace provenn::policy {
namespace {

struct Verdicts {
  std::vector<std::size_t> safe{};
  bool are_complete = true;
};

// The actions take turns of growing length, so that a hard one does not starve an easy one.
Verdicts judge_actions(SafetyGame& game, StateView state, Budget& budget) {
  std::vector<std::size_t> open = game.actions_in(state, budget);
  Verdicts verdicts;
  for (double turn = budget.context().parameters().policy_last_chance_work / 256;
       !open.empty() && budget.left() > 0; turn *= 4) {
    std::erase_if(open, [&](std::size_t action) {
      const Truth is_safe = game.is_safe(state, action, turn, budget);
      if (is_safe == Truth::yes) verdicts.safe.push_back(action);
      return is_safe != Truth::open;
    });
  }
  verdicts.are_complete = open.empty();
  std::ranges::sort(verdicts.safe);
  return verdicts;
}

// The run goes on from a state with a safe action to one without, so the action that it took there
// is not among the safe ones: those are all other actions.
std::optional<LastChance> search_backwards(const SafetyTask& task, const Run& run,
                                           Context& context) {
  SafetyGame game(task, context);
  Budget budget(context, context.parameters().policy_last_chance_work);
  for (std::size_t step = run.states.size(); step-- > 0; context.count("lost_steps")) {
    const auto [safe, are_complete] = judge_actions(game, run.states[step], budget);
    if (!safe.empty()) {
      LastChance chance{step};
      for (const std::size_t action : safe) chance.actions.push_back(task.model.actions[action]);
      return chance;
    }
    if (!are_complete) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<LastChance> find_last_chance(const SafetyTask& task, const Run& run,
                                           Context& context) {
  context.count("lost_steps", 0);
  try {
    return search_backwards(task, run, context);
  } catch (const OutOfWork&) {
    return std::nullopt;  // The verdict stands, as it does in the cases below.
  } catch (const Stopped&) {
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  } catch (const UndecidedTie&) {
    return std::nullopt;
  }
}

}  // namespace provenn::policy
