#include "policy/transition/attack.hpp"

#include <algorithm>

#include "base/parameters.hpp"
#include "policy/network/scorer.hpp"
#include "policy/transition/rivals.hpp"

namespace provenn::policy {
namespace {

// One input changes, to a neighbouring value or to an end. Where that leaves the set, as it does
// under an equation, another input makes up for it.
void append_neighbours(const SafetyTask& task, const StateSet& set, State state, Random& random,
                       std::vector<std::int32_t>& states, Context& context) {
  const std::vector<Slot>& inputs = task.policy->inputs;
  for (const Slot slot : inputs) {
    context.check();
    const Range range = set.box()[slot];
    const Integer old = state[slot];
    for (const Integer value : {range.lower, old - 1, old + 1, range.upper}) {
      if (value == old || !range.contains(value)) continue;
      const Slot other = inputs[random.below(inputs.size())];
      const std::int32_t other_old = state[other];
      state[slot] = static_cast<std::int32_t>(value);
      if (!set.contains(state) && set.box()[other].contains(other_old + old - value)) {
        state[other] = static_cast<std::int32_t>(other_old + old - value);
      }
      if (set.contains(state)) states.insert(states.end(), state.begin(), state.end());
      state[other] = other_old;
      state[slot] = static_cast<std::int32_t>(old);
    }
  }
}

}  // namespace

std::optional<State> attack(const SafetyTask& task, const StateSet& set, Output output,
                            Chooser& chooser, Random& random, Budget& budget) {
  const Parameters& parameters = budget.context().parameters();
  std::vector<std::int32_t> states;
  for (int i = 0; i < parameters.transition_attack_samples; ++i) {
    const SatResult found = find_state(set, budget, 4 * task.width(), &random);
    if (found.exists == Truth::no) return std::nullopt;
    states.insert(states.end(), found.witness.begin(), found.witness.end());
  }

  const Rivals rivals = rivals_on(task, set.box(), output);
  double best_lead = -infinity;
  for (int step = 0; step < parameters.transition_attack_steps && !states.empty(); ++step) {
    const std::size_t count = states.size() / task.width();
    budget.spend(static_cast<double>(count + 16) * (2 * task.scorer->work() + 1000));
    const auto scores = chooser.estimate(states);
    const double earlier_lead = best_lead;
    State best;
    for (std::size_t i = 0; i < count; ++i) {
      const double* row = &scores[i * task.outputs()];
      double lead = infinity;
      for (const Rival& rival : rivals) lead = std::min(lead, row[output] - row[rival.output]);
      if (!(lead > best_lead)) continue;
      best_lead = lead;
      best.assign(task.state_at(states, i).begin(), task.state_at(states, i).end());
    }
    if (best.empty()) break;
    if (chooser.choose(best).front() == output) return best;
    // The steps of a greedy climb mostly shrink, so one that is too slow now will not arrive.
    const int steps_left = parameters.transition_attack_steps - step - 1;
    if (steps_left == 0 || best_lead + steps_left * (best_lead - earlier_lead) < 0) break;
    states.clear();
    append_neighbours(task, set, std::move(best), random, states, budget.context());
  }
  return std::nullopt;
}

}  // namespace provenn::policy
