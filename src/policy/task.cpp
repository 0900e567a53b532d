#include "policy/task.hpp"

#include <algorithm>
#include <utility>

#include "policy/network/scorer.hpp"
#include "policy/states/state_set.hpp"

namespace provenn::policy {

SafetyTask::SafetyTask(const jani::Model& of_model, const jani::Policy* under_policy,
                       Expressions from, const Expression& to, Semantics meaning, Context& context)
    : model(of_model),
      policy(under_policy),
      domain(model.domain()),
      starts(std::move(from)),
      unsafe(simplify(to, domain)),
      semantics(std::move(meaning)),
      controllers(model.actions.size(), no_output),
      is_input(domain.size()) {
  if (policy == nullptr) return;
  for (const Slot slot : policy->inputs) is_input[slot] = true;
  for (Slot slot = 0; slot < width(); ++slot) {
    if (is_input[slot]) input_slots.push_back(slot);
  }
  for (const std::size_t action : policy->actions) {
    context.check();
    controllers.at(action) = static_cast<Output>(applicable.size());
    applicable.push_back(model.applicable(action));
    inapplicable.push_back(!applicable.back());
  }
  scorer = std::make_shared<const Scorer>(*policy, domain, context);
}

double SafetyTask::count_inputs(const Ranges& box) const {
  double count = 1;
  for (const Slot slot : input_slots)
    count *= static_cast<double>(box[slot].upper - box[slot].lower + 1);
  return count;
}

std::vector<std::int32_t> SafetyTask::list_inputs(const Ranges& box) const {
  std::vector<std::int32_t> states;
  State state = jani::lowest_corner(box);
  do {
    states.insert(states.end(), state.begin(), state.end());
  } while (next_in_box(state, box, input_slots));
  return states;
}

Ranges SafetyTask::fix_inputs(StateView state) const {
  Ranges fixed(width());
  for (const Slot slot : input_slots) fixed[slot] = {state[slot], state[slot]};
  return fixed;
}

}  // namespace provenn::policy
