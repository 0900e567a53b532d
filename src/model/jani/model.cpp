#include "model/jani/model.hpp"

#include <algorithm>

namespace provenn::jani {

Ranges Model::domain() const {
  Ranges box;
  for (const StateVariable& each : variables) box.push_back(each.range);
  return box;
}

void Model::forbid(const Expression& condition, const std::string& place,
                   const std::string& error) {
  const Expression where = simplify(condition, domain());
  if (where.is_false()) return;
  operators.push_back(
      {.guard = where, .outcomes = {{.undefined = truth(true)}}, .place = place, .error = error});
}

void Model::require_defined(const Expression& expression, const std::string& place) {
  if (!expression->partial) return;
  forbid(undefined(expression), place, "this divides by zero, or uses an index outside its array");
}

Expression Model::fault(const Outcome& outcome) const {
  Expressions causes{outcome.undefined};
  for (const auto& [slot, value] : outcome.assignments) {
    causes.push_back(!within(value, variables[slot].range));
  }
  return any(std::move(causes));
}

bool Model::apply(const Outcome& outcome, StateView state, std::span<std::int32_t> next) const {
  std::ranges::copy(state, next.begin());
  for (const auto& [slot, value] : outcome.assignments) {
    const Integer assigned = integer_value(value, state);
    if (!variables[slot].range.contains(assigned)) return false;
    next[slot] = static_cast<std::int32_t>(assigned);
  }
  return outcome.undefined.is_false() || !holds(outcome.undefined, state);
}

}  // namespace provenn::jani
