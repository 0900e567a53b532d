#include "policy/states/rules.hpp"

#include <algorithm>

namespace provenn::policy {

std::vector<Rule> rules_of(const SafetyTask& task, Context& context) {
  using jani::all;
  const StateSet everything(task.domain);
  const Expression goes_on = all({!task.unsafe, !task.semantics.terminal});
  std::vector<Rule> rules{{.guard = task.unsafe, .moves = {{.ending = Ending::unsafe}}}};
  Expressions uncontrolled;
  for (const jani::Operator& each : task.model.operators(context)) {
    context.check();
    Rule rule{.output = task.controller_of(each.action), .guard = all({each.guard, goes_on})};
    if (rule.output == no_output) uncontrolled.push_back(each.guard);
    const std::optional<StateSet> enabled = everything.where(rule.guard);
    if (!enabled) continue;
    for (const jani::Outcome& outcome : each.outcomes) {
      context.check();
      const Expression fault = simplify(task.model.fault(outcome), enabled->box());
      rule.moves.push_back({.guard = all({outcome.possible, !fault}), .outcome = &outcome});
      if (fault.is_false()) continue;
      rule.moves.push_back({.guard = all({outcome.possible, fault}), .ending = Ending::fault});
    }
    rules.push_back(std::move(rule));
  }

  if (!task.semantics.stall_is_unsafe || task.semantics.applicability_filter) return rules;
  const Expression waits = all({goes_on, !jani::any(std::move(uncontrolled))});
  for (Output output = 0; output < std::ssize(task.applicable); ++output) {
    context.check();
    rules.push_back({output, all({waits, task.inapplicable[output]}), {{.ending = Ending::stall}}});
  }
  return rules;
}

GuardBounds::GuardBounds(std::span<const Rule> rules, Context& context) {
  for (const Rule& rule : rules) {
    context.check();
    for (const Expression& part : conjuncts(rule.guard)) {
      if (part.is_bound()) bounds_.emplace_back(part->sum.front().slot, part->range);
    }
    firsts_.push_back(bounds_.size());
  }
}

Ranges image_of(const Ranges& box, const jani::Outcome& outcome, const Ranges& domain) {
  Ranges image = box;
  for (const auto& [slot, value] : outcome.assignments) {
    const auto [lower, upper] = range_on(value, box);
    const auto [lowest, highest] = domain[slot];
    image[slot] = {std::clamp(lower, lowest, highest), std::clamp(upper, lowest, highest)};
  }
  return image;
}

bool restrict_to_preimage(StateSet& source, std::span<const jani::Assignment> assignments,
                          const StateSet& target) {
  Ranges unchanged = target.box();
  for (const auto& [slot, value] : assignments) unchanged[slot] = {};
  if (!source.restrict(unchanged)) return false;
  for (const auto& [slot, value] : assignments) {
    if (target.box()[slot].contains(range_on(value, source.box()))) continue;
    if (!source.restrict(within(value, target.box()[slot]))) return false;
  }
  for (const Expression& condition : target.conditions()) {
    if (!source.restrict(substitute(condition, assignments))) return false;
  }
  return true;
}

}  // namespace provenn::policy
