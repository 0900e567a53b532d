#include "model/system/influence.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "model/linearity.hpp"

namespace provenn::systems {
namespace {

// The operands that can matter to an expression. The start of a moving slot matters only to what
// reads that slot, so a mere odometer is left out. The flow may then take any value for it.
Ids influences(const System& system, const Expression& expression) {
  const std::size_t moving = system.flow.slots.size();
  const auto with_starts = [&](Ids ids, const Expression& flow, const Fragment& reader) {
    for (const Expression& each : reader.expressions) {
      if (each.op == Op::state && each.index < moving) ids.push_back(flow.operands[each.index]);
    }
    return ids;
  };
  const Ids& operands = expression.operands;
  if (expression.op == Op::flow) {
    return with_starts({operands.begin() + static_cast<std::ptrdiff_t>(moving), operands.end()},
                       expression, system.flow.rates);
  }
  if (expression.op == Op::watch) {
    return with_starts(operands, system.expressions[operands[0]],
                       system.flow.watches[expression.index].events);
  }
  if (expression.op == Op::arrival)
    return {operands[0], system.expressions[operands[0]].operands[expression.index]};
  return operands;
}

// For each expression, whether the property's standing or one of `unread` can depend on it.
std::vector<bool> cone_of_influence(const System& system, const Property& property,
                                    Ids unread = {}) {
  const auto add = [&](const Checks& checks) {
    for (const Check& check : checks) unread.push_back(check.condition);
  };
  add(system.start.checks);
  add(system.step.checks);
  add(system.step.late_checks);
  for (const Condition* condition : property.conditions()) {
    add(condition->checks);
    unread.push_back(condition->truth);
  }
  std::vector<bool> seen(system.expressions.size());
  while (!unread.empty()) {
    const Id id = unread.back();
    unread.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    const Expression& expression = system.expressions[id];
    for (const Id operand : influences(system, expression)) unread.push_back(operand);
    if (expression.op != Op::state) continue;
    unread.push_back(system.start.next[expression.index]);
    unread.push_back(system.step.next[expression.index]);
  }
  return seen;
}

// For each expression, whether it follows a real choice other than through a comparison.
std::vector<bool> find_continuous(const System& system) {
  std::vector<bool> continuous(system.expressions.size());
  const auto is_continuous = [&](Id id) -> bool { return continuous[id]; };
  const auto follows = [&](const Expression& expression) {
    switch (expression.op) {
      case Op::real_choice:
        return true;
      case Op::state:
        return is_continuous(system.start.next[expression.index]) ||
               is_continuous(system.step.next[expression.index]);
      case Op::integer_choice:
      case Op::floor:
      case Op::indicator:
      case Op::argmax:
        return false;
      case Op::select:
        return std::ranges::any_of(std::span(expression.operands).subspan(1), is_continuous);
      case Op::constant:
      case Op::sum:
      case Op::multiply:
      case Op::divide:
      case Op::maximum:
      case Op::minimum:
      case Op::function:
      case Op::call:
      case Op::output:
      case PROVENN_FLOW_OPS:
      case PROVENN_TRUTH_OPS:
        break;
    }
    return std::ranges::any_of(expression.operands, is_continuous);
  };
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (Id id = 0; id < continuous.size(); ++id) {
      if (!continuous[id] && follows(system.expressions[id])) continuous[id] = has_grown = true;
    }
  }
  return continuous;
}

}  // namespace

std::vector<std::size_t> relevant_slots(const System& system, const Property& property) {
  const std::vector<bool> matters = cone_of_influence(system, property);
  std::vector<std::size_t> slots;
  for (Id id = 0; id < matters.size(); ++id) {
    const Expression& expression = system.expressions[id];
    if (matters[id] && expression.op == Op::state) slots.push_back(expression.index);
  }
  std::ranges::sort(slots);
  return slots;
}

bool needs_integrator(const System& system, const Property& property) {
  return !system.flow.slots.empty() &&
         cone_of_influence(system, property, system.step.next)[system.flow.solution];
}

std::string find_curve(const System& system, const Property& property) {
  if (needs_integrator(system, property)) return "a differential equation";
  const std::vector<bool> matters = cone_of_influence(system, property);
  const std::vector<bool> continuous = find_continuous(system);
  for (Id id = 0; id < matters.size(); ++id) {
    if (!matters[id]) continue;
    const auto& [op, operands, index, numbers, nearest, function] = system.expressions[id];
    if (op == Op::function && continuous[id]) {
      return "the smooth function " + std::string(function->name);
    }
    if (op == Op::divide && continuous[operands[1]]) return "a division by a variable";
    if (op == Op::multiply && continuous[operands[0]] && continuous[operands[1]]) {
      return "a product of two variables";
    }
    if (op != Op::call || !continuous[id]) continue;
    if (std::string curve = provenn::find_curve(*system.networks[index]); !curve.empty()) {
      return curve;
    }
  }
  return "";
}

}  // namespace provenn::systems
