#include "policy/task.hpp"

#include <algorithm>
#include <utility>

#include "policy/network/scorer.hpp"

namespace provenn::policy {

Task::Task(const jani::Model& of_model, const jani::Policy* under_policy, Expressions from,
           const Expression& to, Semantics meaning, Context& context)
    : model(of_model),
      policy(under_policy),
      domain(model.domain()),
      starts(std::move(from)),
      unsafe(simplify(to, domain)),
      semantics(std::move(meaning)),
      controller(model.operators.size(), no_output),
      is_input(domain.size()) {
  if (policy == nullptr) return;
  for (const Slot slot : policy->inputs) is_input[slot] = true;
  for (const std::size_t action : policy->actions) {
    context.check();
    Expressions guards;
    for (std::size_t i = 0; i < model.operators.size(); ++i) {
      if (model.operators[i].action != action) continue;
      controller[i] = static_cast<Output>(applicable.size());
      guards.push_back(model.operators[i].guard);
    }
    applicable.push_back(jani::any(std::move(guards)));
  }
  scorer = std::make_shared<const Scorer>(*policy, domain, context);
}

}  // namespace provenn::policy
