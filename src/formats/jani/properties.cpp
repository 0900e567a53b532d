#include <fmt/core.h>

#include <algorithm>

#include "formats/jani/parts.hpp"
#include "formats/jani/schema.hpp"

namespace provenn::jani {
namespace {

// A state in which a property's condition has no meaning does not meet it, and must not be reached.
Expression where_defined(const Expression& condition, const Json& place, Model& model) {
  const Expression meaningless = checked_undefined(condition, place);
  model.require_defined(condition, fmt::format("{} of {}", place.place(), place.file()));
  return all({!model.ill_formed, !meaningless, condition});
}

// What the condition's bounds on single slots say of one of them.
Range plain_limits(const Expression& condition, Slot slot) {
  if (condition.is_bound() && condition->sum.front().slot == slot) return condition->range;
  const bool all = condition->kind == Kind::all;
  if (!all && condition->kind != Kind::any) return {};
  Range limits = all ? Range{} : Range{unbounded, -unbounded};
  for (const Expression& operand : condition->operands) {
    const auto [lower, upper] = plain_limits(operand, slot);
    limits = all ? Range{std::max(limits.lower, lower), std::min(limits.upper, upper)}
                 : Range{std::min(limits.lower, lower), std::max(limits.upper, upper)};
  }
  return limits;
}

// A run that leaves 32 bits is reported, but a start state beyond them would never be seen.
void require_words(const Expressions& starts, const Model& model, const Json& place,
                   Context& context) {
  for (Slot slot = 0; slot < model.variables.size(); ++slot) {
    const StateVariable& declared = model.variables[slot];
    if (!declared.open_below && !declared.open_above) continue;
    for (const Expression& start : starts) {
      context.check();
      const Range limits = plain_limits(start, slot);
      if ((declared.open_below && limits.lower < declared.range.lower) ||
          (declared.open_above && limits.upper > declared.range.upper)) {
        place.fail("`{}` may start beyond 32 bits; bound it in its type, or in the start condition",
                   declared.name);
      }
    }
  }
}

class SafetyReader {
 public:
  SafetyReader(Declarations& declarations, Model& model, JsonFiles& files, Context& context)
      : declarations_(declarations), model_(model), files_(files), context_(context) {}

  Safety read(const Json& expression) {
    Safety safety{.starts = {model_.initial}, .unsafe = truth(false)};
    if (const Json* reach = expression.find("reach")) {
      safety.unsafe = where_defined(any(read_states(resolve(*reach))), *reach, model_);
    } else {
      safety.lacks_reach = true;
      context_.warn(expression.file() + ": the property has no `reach`, so no state is unsafe");
    }
    if (const Json* start = expression.find("start")) {
      safety.starts = read_states(resolve(*start));
      for (Expression& each : safety.starts) each = all({!checked_undefined(each, *start), each});
      add_initial_state(safety.starts, *start);
    }
    require_words(safety.starts, model_, expression, context_);
    if (const Json* objective = expression.find("objective")) {
      if (const Json* goal = resolve(*objective, Part::objective).find("goal")) {
        safety.goal = where_defined(any(read_states(resolve(*goal))), *goal, model_);
      }
    }
    if (const Json* predicates = expression.find("predicates")) {
      for (const Json* each : resolve(*predicates).elements()) {
        safety.predicates.push_back(condition(*each));
      }
    }
    return safety;
  }

 private:
  const Json& resolve(const Json& json, Part part = Part::states) {
    const Json* file = json.type == Json::Type::object ? json.find("file") : nullptr;
    return file != nullptr && json.op().empty() ? read_named(*file, part) : json;
  }

  const Json& read_named(const Json& file, Part part) {
    const Json& named = files_.read(named_file(file), context_);
    if (named.type == Json::Type::object && named.find("file") != nullptr) {
      named["file"].unsupported("a file that only names another");
    }
    check_schema(named, part, context_);
    return named;
  }

  Expression condition(const Json& json) {
    return declarations_.reader().condition(json, declarations_.property_scope());
  }

  // Reads alternatives, of which a state must meet one.
  Expressions read_states(const Json& json) {
    if (json.op() == "states-values") {
      Expressions states;
      for (const Json* each : json["values"].elements()) states.push_back(read_state(*each));
      return states;
    }
    if (json.op() != "state-condition") return {condition(json)};
    Expressions parts;
    for (const auto& [slot, value] : read_locations(json)) {
      parts.push_back(equal(variable(slot), value));
    }
    if (const Json* exp = json.find("exp")) parts.push_back(condition(*exp));
    return {all(std::move(parts))};
  }

  std::map<Slot, Expression> read_locations(const Json& owner) const {
    std::map<Slot, Expression> values;
    for (const Json* each : owner.list("locations")) {
      const Instance& instance = declarations_.instance((*each)["automaton"], each->find("index"));
      const Expression place = number(declarations_.location(instance, (*each)["location"]));
      if (!values.emplace(instance.location, place).second) {
        each->fail("`{}` is given two locations", instance.name);
      }
    }
    return values;
  }

  Expression read_state(const Json& json) {
    context_.check();
    const Scope& scope = declarations_.property_scope();
    std::map<Slot, Expression> values = read_locations(json);
    for (const Json* each : json.list("variables")) {
      const Symbol& symbol = scope.find((*each)["var"]);
      if (symbol.role != Symbol::Role::variable) (*each)["var"].fail("this is no state variable");
      const Meaning given = declarations_.reader().read((*each)["value"], scope);
      for (const auto& [cell, value] : pair_up(symbol.meaning, given, *each)) {
        const StateVariable& declared = model_.variables[slot_of(cell)];
        if (!value->integral || within(as_number(value), declared.range).is_false()) {
          each->fail("the value of `{}` is outside its type", declared.name);
        }
        if (!values.emplace(slot_of(cell), as_number(value)).second) {
          each->fail("`{}` is given two values", declared.name);
        }
      }
    }
    Expressions equations;
    for (Slot slot = 0; slot < model_.variables.size(); ++slot) {
      const auto value = values.contains(slot) ? values[slot] : initial_value(slot);
      if (!value) {
        json.fail("the state leaves out `{}`, which has no single initial value",
                  model_.variables[slot].name);
      }
      equations.push_back(equal(variable(slot), *value));
    }
    return all(std::move(equations));
  }

  // An initial value comes from the declaration, or from `restrict-initial`.
  std::optional<Expression> initial_value(Slot slot) const {
    if (const auto& declared = declarations_.initial_value(slot)) return declared;
    context_.check();
    const Range limits = plain_limits(model_.initial, slot);
    const Range domain = model_.variables[slot].range;
    const Integer lowest = std::max(limits.lower, domain.lower);
    if (lowest != std::min(limits.upper, domain.upper)) return std::nullopt;
    return number(lowest);
  }

  // PlaJA counts the model's initial state as a start state, so its files mean that.
  void add_initial_state(Expressions& starts, const Json& place) {
    State initial;
    for (Slot slot = 0; slot < model_.variables.size(); ++slot) {
      const auto value = initial_value(slot);
      if (!value || !value->constant()) {
        context_.warn(fmt::format(
            "{}: `{}` has no single initial value, so no initial state is added to `start`",
            place.file(), model_.variables[slot].name));
        return;
      }
      initial.push_back(static_cast<std::int32_t>((*value)->offset));
    }
    const auto has_it = [&](const Expression& states) { return holds(states, initial); };
    if (!has_it(model_.initial) || std::ranges::any_of(starts, has_it)) return;
    starts.push_back(model_.initial);
    context_.warn(
        fmt::format("{}: `start` leaves out the model's initial state; it is added, as PlaJA does",
                    place.file()));
  }

  Declarations& declarations_;
  Model& model_;
  JsonFiles& files_;
  Context& context_;
};

}  // namespace

Safety read_safety(const Json& expression, Declarations& declarations, Model& model,
                   JsonFiles& files, Context& context) {
  return SafetyReader(declarations, model, files, context).read(expression);
}

// What must hold all along every run is a safety property, whichever way it is written.
std::variant<Safety, PctlQuery> read_property(const Json& expression, Declarations& declarations,
                                              Model& model, Context& context) {
  require_words({model.initial}, model, expression, context);
  PctlQuery query = read_query(expression, declarations, model, context);
  const auto plain = as_reachability(query);
  if (!plain || !plain->is_denied || !plain->one_run_decides || !plain->stay.is_true())
    return query;
  const Expression meaningless = checked_undefined(plain->target, expression);
  return Safety{.starts = {model.initial},
                .unsafe = all({!model.ill_formed, !meaningless, plain->target})};
}

}  // namespace provenn::jani
