#include "formats/jani/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "provenn/error.hpp"

namespace provenn::jani {
namespace {

constexpr Range word_range{std::numeric_limits<std::int32_t>::min(),
                           std::numeric_limits<std::int32_t>::max()};

// `bool`, `int`, `real`, `array` and so on, with or without bounds.
const std::string& base_type(const Json& type) {
  if (type.type == Json::Type::string) return type.text;
  return type["kind"].string() == "bounded" ? type["base"].string() : type["kind"].text;
}

Symbol& declare(Scope& scope, const Json& name) {
  const auto [entry, is_new] = scope.symbols.try_emplace(name.string());
  if (!is_new) name.fail(fmt::format("`{}` is declared twice", name.text));
  return entry->second;
}

void declare_functions(const Json& owner, Scope& scope) {
  for (const Json* function : owner.list("functions")) {
    const Json& name = (*function)["name"];
    if (!scope.functions.emplace(name.string(), function).second) {
      name.fail(fmt::format("`{}` is declared twice", name.text));
    }
  }
}

Expression parse_given(const std::string& name, const std::string& text, const std::string& type) {
  if (type == "bool" && (text == "true" || text == "false")) return truth(text == "true");
  const std::size_t slash = text.find('/');
  auto value = parse_decimal(text.substr(0, slash));
  if (value && slash != std::string::npos) {
    const auto divisor = parse_decimal(text.substr(slash + 1));
    value = divisor && *divisor != 0 ? std::optional<Rational>(*value / *divisor) : std::nullopt;
  }
  if (value && (type == "real" || (type == "int" && value->get_den() == 1))) return number(*value);
  throw InputError(
      fmt::format("--const {}={}: the model declares it with the type {}", name, text, type));
}

}  // namespace

Declarations::Declarations(const Json& root, const Assignments& constants, Model& model,
                           Context& context)
    : model_(model), reader_(model, context) {
  for (const Json* each : root.list("actions")) model.actions.push_back((*each)["name"].string());
  declare_functions(root, global_);
  read_constants(root, constants);
  read_variables(root, "", global_);
  for (const Json* element : root["system"]["elements"].elements()) read_instance(root, *element);
  if (instances_.empty()) root["system"].fail("the system has no automaton");
  for (Instance& each : instances_) read_transient_values(each);
  read_initial_states(root);

  for (const Instance& each : instances_) {
    for (const auto& [name, symbol] : each.scope.symbols) {
      visible_.symbols.emplace(each.name + '.' + name, symbol);
      if (global_.symbols.contains(name)) continue;
      const auto [entry, is_new] = visible_.symbols.emplace(name, symbol);
      if (is_new) continue;
      entry->second.error = fmt::format("{}: several automata have a variable `{}`; write `{}.{}`",
                                        model.source, name, each.name, name);
    }
  }
}

void Declarations::read_constants(const Json& root, const Assignments& given) {
  std::vector<std::string> missing;
  for (const Json* each : root.list("constants")) {
    const std::string& name = (*each)["name"].string();
    if (!given.contains(name) && each->find("value") == nullptr) missing.push_back(name);
  }
  for (const Json* each : root.list("constants")) {
    const std::string& name = (*each)["name"].string();
    const Json& type = (*each)["type"];
    Symbol symbol;
    if (given.contains(name)) {
      symbol.meaning = {parse_given(name, given.at(name), base_type(type))};
    } else if (const Json* value = each->find("value")) {
      try {
        symbol.meaning = reader_.read(*value, global_);
      } catch (const InputError& error) {
        symbol.error = error.what();
      }
    } else {
      symbol.error = fmt::format("{}: the constant `{}` has no value; add --const {}=VALUE",
                                 model_.source, name, fmt::join(missing, "=VALUE --const "));
    }
    const auto value = symbol.meaning.scalar.constant();
    if (value && type.type == Json::Type::object) {
      const Json* lower = type.find("lower-bound");
      const Json* upper = type.find("upper-bound");
      if ((lower != nullptr && *value < reader_.constant(*lower, global_)) ||
          (upper != nullptr && *value > reader_.constant(*upper, global_))) {
        each->fail(fmt::format("the value of `{}` is outside its bounds", name));
      }
    }
    declare(global_, (*each)["name"]) = std::move(symbol);
  }
  for (const auto& [name, value] : given) {
    if (!global_.symbols.contains(name)) root.fail(fmt::format("there is no constant `{}`", name));
  }
}

void Declarations::read_instance(const Json& root, const Json& element) {
  if (!element.list("input-enable").empty()) element["input-enable"].unsupported("input-enabling");
  const Json& name = element["automaton"];
  const auto automata = root["automata"].elements();
  const auto automaton = std::ranges::find_if(
      automata, [&](const Json* each) { return (*each)["name"].string() == name.string(); });
  if (automaton == automata.end()) name.fail(fmt::format("there is no automaton `{}`", name.text));
  const auto copies = std::ranges::count_if(element.parent->children, [&](const Json* each) {
    return (*each)["automaton"].string() == name.text;
  });

  Instance& added = instances_.emplace_back();
  added.automaton = *automaton;
  added.name = copies == 1 ? name.text : fmt::format("{}[{}]", name.text, instances_.size() - 1);
  added.location = static_cast<Slot>(model_.variables.size());
  added.scope.outer = &global_;
  StateVariable place{.name = added.name + ".location", .type = StateVariable::Type::location};
  for (const Json* each : (**automaton)["locations"].elements()) {
    if (const Json* found = each->find("time-progress")) found->unsupported("time progress");
    place.locations.push_back((*each)["name"].string());
  }
  if (place.locations.empty()) (*automaton)->fail("the automaton has no location");
  place.range = {0, std::ssize(place.locations) - 1};
  model_.variables.push_back(std::move(place));
  initial_values_.emplace_back();

  declare_functions(**automaton, added.scope);
  read_variables(**automaton, added.name + '.', added.scope);
}

void Declarations::read_variables(const Json& owner, const std::string& prefix, Scope& scope) {
  for (const Json* each : owner.list("variables")) {
    const Json& name = (*each)["name"];
    const Json* transient = each->find("transient");
    Symbol symbol{.role = Symbol::Role::variable};
    if (transient != nullptr && transient->boolean()) {
      symbol = {Symbol::Role::transient, reader_.read((*each)["initial-value"], scope)};
    } else {
      std::optional<Meaning> initial;
      if (const Json* value = each->find("initial-value")) initial = reader_.read(*value, scope);
      symbol.meaning =
          add_slots((*each)["type"], prefix + name.string(), initial ? &*initial : nullptr, scope);
    }
    declare(scope, name) = std::move(symbol);
  }
}

Meaning Declarations::add_slots(const Json& type, const std::string& name, const Meaning* initial,
                                const Scope& scope) {
  const std::string& base = base_type(type);
  if (base == "array") {
    if (initial == nullptr) type.unsupported("an array without an initial value");
    if (!initial->is_array()) type.fail("the initial value is no array");
    Meaning array;
    for (const Meaning& cell : initial->cells) {
      const std::string cell_name = fmt::format("{}[{}]", name, array.cells.size());
      array.cells.push_back(add_slots(type["base"], cell_name, &cell, scope));
    }
    return array;
  }
  if (base != "int" && base != "bool") {
    type.unsupported(fmt::format("a state variable of the type `{}`", base));
  }

  StateVariable added{.name = name, .range = word_range};
  Meaning meaning{variable(static_cast<Slot>(model_.variables.size()))};
  if (base == "bool") {
    added = {.name = name, .type = StateVariable::Type::boolean, .range = {0, 1}};
    meaning.scalar = within(meaning.scalar, {.lower = 1});
  } else if (type.type == Json::Type::object) {
    const Json* lower = type.find("lower-bound");
    const Json* upper = type.find("upper-bound");
    if (lower != nullptr) added.range.lower = reader_.small_constant(*lower, scope);
    if (upper != nullptr) added.range.upper = reader_.small_constant(*upper, scope);
    if (added.range.empty()) type.fail("the lower bound is above the upper one");
  }
  const auto lacks = [&](const char* bound) {
    return base == "int" && (type.type != Json::Type::object || type.find(bound) == nullptr);
  };
  added.open_below = lacks("lower-bound");
  added.open_above = lacks("upper-bound");

  std::optional<Expression> value;
  if (initial != nullptr) {
    value = as_number(pair_up(meaning, *initial, type).front().second);
    if (!(*value)->integral || within(*value, added.range).is_false()) {
      type.parent->fail(fmt::format("the initial value of `{}` is outside its type", name));
    }
  }
  initial_values_.push_back(std::move(value));
  model_.variables.push_back(std::move(added));
  return meaning;
}

void Declarations::read_transient_values(Instance& instance) {
  for (const Json* place : (*instance.automaton)["locations"].elements()) {
    const Expression is_there =
        equal(variable(instance.location), number(location(instance, (*place)["name"])));
    for (const Json* each : place->list("transient-values")) {
      const Json& name = (*each)["ref"];
      if (name.type != Json::Type::string) name.unsupported("a transient value for an array cell");
      if (instance.scope.find(name).role != Symbol::Role::transient) {
        name.fail(fmt::format("`{}` is not transient", name.text));
      }
      Scope& home = instance.scope.symbols.contains(name.text) ? instance.scope : global_;
      Meaning& meaning = home.symbols.at(name.text).meaning;
      meaning = either(is_there, reader_.read((*each)["value"], instance.scope), meaning, *each);
      check_size(meaning.scalar, *each);
    }
  }
}

void Declarations::read_initial_states(const Json& root) {
  Expressions conditions;
  const auto restrict_by = [&](const Json& owner, const Scope& scope) {
    const Json* restriction = owner.find("restrict-initial");
    if (restriction == nullptr) return;
    const Expression condition = reader_.condition((*restriction)["exp"], scope);
    conditions.push_back(all({!undefined(condition), condition}));
  };
  restrict_by(root, global_);
  for (const Instance& each : instances_) {
    restrict_by(*each.automaton, each.scope);
    Expressions places;
    for (const Json* name : (*each.automaton)["initial-locations"].elements()) {
      const Expression place = number(location(each, *name));
      places.push_back(equal(variable(each.location), place));
      if (name->parent->children.size() == 1) initial_values_[each.location] = place;
    }
    conditions.push_back(any(std::move(places)));
  }
  for (Slot slot = 0; slot < initial_values_.size(); ++slot) {
    if (initial_values_[slot]) conditions.push_back(equal(variable(slot), *initial_values_[slot]));
  }
  model_.initial = all(std::move(conditions));
}

const Instance& Declarations::instance(const Json& name, const Json* index) const {
  for (std::size_t i = 0; i < instances_.size(); ++i) {
    if ((*instances_[i].automaton)["name"].text != name.string()) continue;
    if (index == nullptr || std::cmp_equal(index->integer(), i)) return instances_[i];
  }
  name.fail(fmt::format("the system has no automaton `{}`{}", name.text,
                        index != nullptr ? " at the index " + index->text : ""));
}

Integer Declarations::location(const Instance& instance, const Json& name) const {
  const auto& names = model_.variables[instance.location].locations;
  const auto found = std::ranges::find(names, name.string());
  if (found == names.end()) {
    name.fail(fmt::format("`{}` has no location `{}`", instance.name, name.text));
  }
  return found - names.begin();
}

std::size_t Declarations::action(const Json& name) const {
  const auto found = std::ranges::find(model_.actions, name.string());
  if (found == model_.actions.end()) {
    name.fail(fmt::format("the model has no action `{}`", name.text));
  }
  return found - model_.actions.begin();
}

}  // namespace provenn::jani
