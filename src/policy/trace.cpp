#include "policy/trace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/fail.hpp"
#include "formats/spelling.hpp"

namespace provenn::policy {
namespace {

using VariableType = jani::StateVariable::Type;

// A trace has columns of its own with these two names.
std::string column_of(const jani::StateVariable& variable) {
  const std::string& name = variable.name;
  return name == "step" || name == "action" ? "model." + name : name;
}

std::int32_t value_of(const jani::StateVariable& variable, const std::string& text) {
  if (variable.type == VariableType::location) {
    const auto found = std::ranges::find(variable.locations, text);
    if (found == variable.locations.end()) {
      fail("`{}` cannot be {:.40}: it is one of {}", variable.name, text,
           fmt::join(variable.locations, ", "));
    }
    return static_cast<std::int32_t>(found - variable.locations.begin());
  }
  const bool is_boolean = variable.type == VariableType::boolean;
  if (const std::string word = lower_case(text); is_boolean && (word == "true" || word == "false"))
    return word == "true" ? 1 : 0;
  const auto [lower, upper] = variable.range;
  const std::optional<Rational> value = parse_decimal(text);
  if (!value || value->get_den() != 1 || *value < lower || *value > upper) {
    fail("`{}` cannot be {:.40}: it is {}", variable.name, text,
         is_boolean ? "true or false" : fmt::format("an integer from {} to {}", lower, upper));
  }
  return static_cast<std::int32_t>(value->get_num().get_si());
}

// Runs that were read from a file keep their cells as text, with an array's cells in one value.
Assignments cells_of(const Step& row) {
  Assignments cells;
  for (const auto& [name, value, exact] : row) {
    std::visit(
        [&]<typename Held>(const Held& held) {
          if constexpr (!std::is_same_v<Held, std::vector<double>>) {
            cells[name] = fmt::format("{}", held);
          }
        },
        value);
    if (exact.size() == 1) cells[name] = exact.front();
    for (std::size_t i = 0; i < exact.size(); ++i) cells[fmt::format("{}[{}]", name, i)] = exact[i];
  }
  return cells;
}

}  // namespace

Step describe_state(const jani::Model& model, jani::StateView state) {
  Step step;
  for (jani::Slot slot = 0; slot < state.size(); ++slot) {
    const jani::StateVariable& variable = model.variables[slot];
    if (variable.locations.size() == 1) continue;
    NamedValue& named =
        step.emplace_back(NamedValue{column_of(variable), jani::Integer{state[slot]}});
    if (variable.type == VariableType::boolean) named.value = state[slot] != 0;
    if (variable.type == VariableType::location) named.value = variable.locations[state[slot]];
  }
  return step;
}

jani::Expression having_values(const jani::Model& model, const Assignments& values) {
  std::vector<std::string> columns(model.variables.size());
  std::ranges::transform(model.variables, columns.begin(), column_of);
  jani::Expressions equations;
  for (const auto& [name, text] : values) {
    const auto slot = static_cast<jani::Slot>(std::ranges::find(columns, name) - columns.begin());
    if (slot == columns.size()) {
      fail("a state has no `{}`{}", name, suggestion(name, {columns.begin(), columns.end()}));
    }
    const jani::Integer value = value_of(model.variables[slot], text);
    equations.push_back(jani::within(jani::variable(slot), {value, value}));
  }
  return jani::all(std::move(equations));
}

jani::State state_of(const jani::Model& model, const Step& row) {
  const Assignments cells = cells_of(row);
  jani::State state;
  for (const jani::StateVariable& variable : model.variables) {
    const auto cell = cells.find(column_of(variable));
    if (cell == cells.end() && variable.locations.size() != 1) {
      fail("`{}` has no value", column_of(variable));
    }
    state.push_back(cell == cells.end() ? 0 : value_of(variable, cell->second));
  }
  return state;
}

std::string action_of(const Step& row) { return cells_of(row)["action"]; }

}  // namespace provenn::policy
