#include "policy/simulation.hpp"

#include <algorithm>
#include <utility>

#include "formats/fail.hpp"
#include "policy/replay.hpp"
#include "policy/states/start_states.hpp"
#include "policy/trace.hpp"

namespace provenn::policy {
namespace {

bool has_error(const jani::Transition& transition) {
  return std::ranges::any_of(transition.successors,
                             [](const jani::Successor& next) { return !next.error.empty(); });
}

}  // namespace

Simulator::Simulator(const SafetyTask& task, Expression goal, Context& context)
    : task_(task),
      starts_(start_sets(task, context)),
      goal_(std::move(goal)),
      context_(context),
      chooser_(task_, context) {
  task_.starts = {jani::truth(true)};
}

std::optional<State> Simulator::draw_from(std::vector<StateSet> sets, Random& random) {
  Budget budget(context_);
  while (!sets.empty()) {
    std::swap(sets.back(), sets[random.below(sets.size())]);
    SatResult found = find_state(sets.back(), budget, -1, &random);
    if (found.exists == Truth::yes) return std::move(found.witness);
    sets.pop_back();
  }
  return std::nullopt;
}

State Simulator::draw_start(const Assignments& values, Random& random) {
  const Expression given = having_values(task_.model, values);
  std::vector<StateSet> sets;
  for (const StateSet& set : starts_) {
    context_.check();
    if (auto part = set.where(given)) sets.push_back(std::move(*part));
  }
  if (auto state = draw_from(std::move(sets), random)) return std::move(*state);
  std::optional<State> state = draw_from(starts_, random);
  if (!state) fail("{}: there is no start state", task_.model.source);
  for (const Expression& equation : conjuncts(given)) {
    (*state)[equation->sum.front().slot] = static_cast<std::int32_t>(equation->range.lower);
  }
  return std::move(*state);
}

template <typename Pick>
SimulatedRun Simulator::run_from(State start, std::size_t last_step, const Pick& pick) {
  const jani::Model& model = task_.model;
  SimulatedRun simulated;
  Run run{{std::move(start)}, Ending::fault};
  const auto end = [&](const char* ending) {
    simulated.ending = ending;
    return std::move(simulated);
  };
  for (std::size_t step = 0; true; ++step) {
    context_.check();
    const State& state = run.states.back();
    Step& row = simulated.trace.emplace_back(describe_state(model, state));
    if (holds(task_.unsafe, state)) return end("unsafe");
    if (holds(task_.semantics.terminal, state)) return end("goal");

    const Output choice = task_.policy != nullptr ? chooser_.choose(state).front() : no_output;
    std::vector<jani::Transition> firing = transitions(model, state, context_);
    const std::size_t refused = std::erase_if(firing, [&](const jani::Transition& each) {
      const Output controller = task_.controller_of(each.action);
      return controller != no_output && controller != choice;
    });
    if (firing.empty() || step == last_step) {
      if (holds(goal_, state)) return end("goal");
      if (!firing.empty()) return end("step limit");
      if (refused == 0) return end("deadlock");
      row.push_back({"action", model.actions[task_.policy->actions[choice]]});
      return end("stall");
    }
    if (std::ranges::any_of(firing, has_error)) replay(task_, run, context_);  // It throws.
    Move move = pick(firing, step);
    if (move.action) row.push_back({"action", model.actions[*move.action]});
    run.states.push_back(std::move(move.next));
  }
}

Simulator::Move Simulator::draw_move(const std::vector<jani::Transition>& firing, Random& random) {
  const auto& [action, place, successors] = firing[random.below(firing.size())];
  Rational total;
  for (const jani::Successor& each : successors) total += each.probability;
  if (abs(total - 1) * 1000 > 1) {
    context_.warn(fmt::format("{}: {}: the probabilities sum to {}, and are scaled to 1",
                              task_.model.source, place, total.get_str()));
  }
  constexpr std::uint64_t draws = std::uint64_t{1} << 62;
  Rational rest = total * random.below(draws) / draws;
  auto drawn = successors.begin();
  for (; rest >= drawn->probability; ++drawn) rest -= drawn->probability;
  return {action, drawn->state};
}

SimulatedRun Simulator::random_run(State start, std::size_t last_step, Random& random) {
  return run_from(std::move(start), last_step,
                  [&](const std::vector<jani::Transition>& firing, std::size_t /*step*/) {
                    return draw_move(firing, random);
                  });
}

SimulatedRun Simulator::rerun(const std::vector<Step>& stored, const std::string& name) {
  if (stored.empty()) fail("{} has no step", name);
  const auto state_at = [&](std::size_t step) {
    try {
      return state_of(task_.model, stored[step]);
    } catch (const InputError& error) {
      fail("{}, step {}: {}", name, step, error.what());
    }
  };
  const auto follow = [&](const std::vector<jani::Transition>& firing, std::size_t step) {
    const State next = state_at(step + 1);
    const std::string action = action_of(stored[step]);
    for (const jani::Transition& each : firing) {
      if (action != (each.action ? task_.model.actions[*each.action] : "")) continue;
      if (std::ranges::count(each.successors, next, &jani::Successor::state) > 0) {
        return Move{each.action, next};
      }
    }
    fail("{}: no {} that may fire leads from step {} to the next", name,
         action.empty() ? "silent edge" : "edge of `" + action + '`', step);
  };
  SimulatedRun run = run_from(state_at(0), stored.size() - 1, follow);
  if (run.trace.size() < stored.size()) {
    fail("{} goes on after step {}, where it ends: {}", name, run.trace.size() - 1, run.ending);
  }
  return run;
}

}  // namespace provenn::policy
