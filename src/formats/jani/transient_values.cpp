#include <fmt/core.h>

#include "formats/jani/parts.hpp"

namespace provenn::jani {
namespace {

// An entry of a location's `transient-values`.
struct Setting {
  const Instance* instance = nullptr;
  Integer location = 0;
  const Json* json = nullptr;
};

using Settings = std::map<const Symbol*, std::vector<Setting>>;

// The settings of each variable are in the order of the instances, and then of their locations.
Settings list_settings(const Declarations& declarations, Context& context) {
  Settings settings;
  for (const Instance& instance : declarations.instances()) {
    for (const Json* place : (*instance.automaton)["locations"].elements()) {
      const auto location = static_cast<Integer>(place->position);
      for (const Json* each : place->list("transient-values")) {
        context.check();
        const Json& name = (*each)["ref"];
        if (name.type != Json::Type::string) {
          name.unsupported("a transient value for an array cell");
        }
        const Symbol& symbol = instance.scope.find(name);
        if (symbol.role != Symbol::Role::transient) name.fail("`{}` is not transient", name.text);
        std::vector<Setting>& own = settings[&symbol];
        if (!own.empty() && own.back().instance == &instance && own.back().location == location) {
          name.fail("the location gives `{}` two values", name.text);
        }
        own.push_back({&instance, location, each});
      }
    }
  }
  return settings;
}

Expression outside_type(const Meaning& value, const Json& type, const Scope& scope,
                        ExpressionReader& reader) {
  Expressions causes;
  for (const Meaning& cell : value.cells) {
    causes.push_back(outside_type(cell, type["base"], scope, reader));
  }
  if (value.is_array() || value.scalar.is_condition()) return any(std::move(causes));
  const Expression& scalar = value.scalar;
  if (base_type(type) == "int" && !scalar->integral) causes.push_back(less(floor(scalar), scalar));
  if (type.type == Json::Type::object) {
    if (const Json* lower = type.find("lower-bound")) {
      causes.push_back(less(scalar, number(reader.constant(*lower, scope))));
    }
    if (const Json* upper = type.find("upper-bound")) {
      causes.push_back(less(number(reader.constant(*upper, scope)), scalar));
    }
  }
  return any(std::move(causes));
}

}  // namespace

void read_transient_values(Declarations& declarations, Model& model, Context& context) {
  ExpressionReader& reader = declarations.reader();
  Settings settings = list_settings(declarations, context);
  Expressions errors;
  const auto forbid = [&](const Expression& states, const Json& place, const std::string& error) {
    if (states.is_false()) return;
    check_cost(states, place);
    model.forbid(states, place.place(), error);
    errors.push_back(states);
  };

  for (const Transient& transient : declarations.transients()) {
    const Json& declaration = *transient.declaration;
    const std::string& name = declaration["name"].text;
    const auto is_outside = [&](const Meaning& value) {
      return outside_type(value, declaration["type"], *transient.scope, reader);
    };
    Meaning& meaning = transient.symbol->meaning;
    if (!is_outside(meaning).is_false()) {
      declaration.fail("the initial value of `{}` is outside its type", name);
    }

    Expressions is_set;  // Where each setting so far applies.
    Expression is_set_by_earlier_instance = truth(false);
    const Instance* current = nullptr;
    for (const auto& [instance, location, json] : settings[transient.symbol]) {
      if (std::exchange(current, instance) != instance) is_set_by_earlier_instance = any(is_set);
      const Expression is_there = equal(variable(instance->location), number(location));
      const Meaning value = reader.read((*json)["value"], instance->scope);
      meaning = either(is_there, value, meaning, *json);
      check_size(meaning.scalar, *json);
      forbid(all({is_there, is_set_by_earlier_instance}), *json,
             fmt::format("two locations give the transient variable `{}` a value at once", name));
      forbid(all({is_there, is_outside(value)}), *json,
             fmt::format("the value of the transient variable `{}` is outside its type", name));
      is_set.push_back(is_there);
    }
  }
  model.ill_formed = simplify(any(std::move(errors)), model.domain());
}

}  // namespace provenn::jani
