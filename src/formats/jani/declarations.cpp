#include "formats/jani/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "formats/fail.hpp"
#include "formats/jani/local_restriction.hpp"
#include "formats/jani/parts.hpp"

namespace provenn::jani {
namespace {

constexpr Range word_range{std::numeric_limits<std::int32_t>::min(),
                           std::numeric_limits<std::int32_t>::max()};

void require_distinct_names(const Json& owner, std::string_view list) {
  std::set<std::string_view> seen;
  for (const Json* each : owner.list(list)) {
    const Json& name = (*each)["name"];
    if (!seen.insert(name.string()).second) name.fail("`{}` is declared twice", name.text);
  }
}

Symbol& declare(Scope& scope, const Json& name) {
  const auto [entry, is_new] = scope.symbols.try_emplace(name.string());
  if (!is_new) name.fail("`{}` is declared twice", name.text);
  return entry->second;
}

void declare_functions(const Json& owner, Scope& scope) {
  for (const Json* function : owner.list("functions")) {
    const Json& name = (*function)["name"];
    if (!scope.functions.emplace(name.string(), function).second) {
      name.fail("`{}` is declared twice", name.text);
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
  fail("--const {}={}: the model declares it with the type {}", name, text, type);
}

}  // namespace

const std::string& base_type(const Json& type) {
  if (type.type == Json::Type::string) return type.text;
  return type["kind"].string() == "bounded" ? type["base"].string() : type["kind"].text;
}

Declarations::Declarations(const Json& root, const Assignments& constants, Model& model,
                           Context& context)
    : model_(model), context_(context), reader_(domain_, context) {
  require_distinct_names(root, "actions");
  require_distinct_names(root, "automata");
  for (const Json* each : root.list("actions")) model.actions.push_back((*each)["name"].string());
  declare_functions(root, global_);
  read_constants(root, constants);
  read_variables(root, "", global_);
  for (const Json* element : root["system"]["elements"].elements()) read_instance(root, *element);
  if (instances_.empty()) root["system"].fail("the system has no automaton");
  for (const Json* each : root["automata"].elements()) {
    context.check();
    if (std::ranges::count(instances_, each, &Instance::automaton) > 0) continue;
    context.warn(
        fmt::format("{}: the automaton `{}` is no element of the system, so it never moves",
                    model.source, (*each)["name"].text));
  }
  for (Transient& each : transients_) {
    Symbol& symbol = *each.symbol;
    symbol.in_reward = add_transient_slots((*each.declaration)["type"], symbol.meaning, each);
    symbol.in_transition = each.is_real ? symbol.meaning : symbol.in_reward;
  }
  read_transient_values(*this, model, context);
  read_initial_states(root);
  reader_.set_moment(Moment::state);

  for (const Instance& each : instances_) {
    for (const auto& [name, symbol] : each.scope.symbols) {
      context.check();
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
    context_.check();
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
        each->fail("the value of `{}` is outside its bounds", name);
      }
    }
    declare(global_, (*each)["name"]) = std::move(symbol);
  }
  for (const auto& [name, value] : given) {
    if (!global_.symbols.contains(name)) root.fail("there is no constant `{}`", name);
  }
}

void Declarations::read_instance(const Json& root, const Json& element) {
  context_.check();
  const Json& name = element["automaton"];
  const auto automata = root["automata"].elements();
  const auto automaton = std::ranges::find_if(
      automata, [&](const Json* each) { return (*each)["name"].string() == name.string(); });
  if (automaton == automata.end()) name.fail("there is no automaton `{}`", name.text);
  const auto copies = std::ranges::count_if(element.parent->children, [&](const Json* each) {
    return (*each)["automaton"].string() == name.text;
  });

  Instance& added = instances_.emplace_back();
  added.automaton = *automaton;
  added.name = copies == 1 ? name.text : fmt::format("{}[{}]", name.text, instances_.size() - 1);
  added.location = static_cast<Slot>(model_.variables.size());
  added.scope.outer = &global_;
  StateVariable place{.name = added.name + ".location", .type = StateVariable::Type::location};
  require_distinct_names(**automaton, "locations");
  for (const Json* each : (**automaton)["locations"].elements()) {
    place.locations.push_back((*each)["name"].string());
  }
  if (place.locations.empty()) (*automaton)->fail("the automaton has no location");
  place.range = {0, std::ssize(place.locations) - 1};
  add_slot(std::move(place), std::nullopt);

  declare_functions(**automaton, added.scope);
  read_variables(**automaton, added.name + '.', added.scope);
}

void Declarations::read_variables(const Json& owner, const std::string& prefix, Scope& scope) {
  for (const Json* each : owner.list("variables")) {
    const Json& name = (*each)["name"];
    const Json* transient = each->find("transient");
    if (transient != nullptr && transient->boolean()) {
      Symbol symbol{Symbol::Role::transient, reader_.read((*each)["initial-value"], scope)};
      transients_.push_back({&(declare(scope, name) = std::move(symbol)), each, &scope});
      continue;
    }
    std::optional<Meaning> initial;
    if (const Json* value = each->find("initial-value")) initial = reader_.read(*value, scope);
    Meaning slots =
        add_slots((*each)["type"], prefix + name.string(), initial ? &*initial : nullptr, scope);
    declare(scope, name) = {Symbol::Role::variable, std::move(slots)};
  }
}

Meaning Declarations::add_slots(const Json& type, const std::string& name, const Meaning* initial,
                                const Scope& scope) {
  context_.check();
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

  StateVariable added{.name = name, .range = range_of(type, scope)};
  Meaning meaning{variable(static_cast<Slot>(model_.variables.size()))};
  if (base == "bool") {
    added.type = StateVariable::Type::boolean;
    meaning.scalar = within(meaning.scalar, {.lower = 1});
  }
  const auto lacks = [&](const char* bound) {
    return base == "int" && (type.type != Json::Type::object || type.find(bound) == nullptr);
  };
  added.open_below = lacks("lower-bound");
  added.open_above = lacks("upper-bound");

  std::optional<Expression> value;
  if (initial != nullptr) {
    value = as_number(pair_up(meaning, *initial, type).front().second);
    if (!(*value)->integral || within(*value, added.range).is_false() ||
        !simplify(undefined(*value), domain_).is_false()) {
      type.parent->fail("the initial value of `{}` is outside its type", name);
    }
  }
  add_slot(std::move(added), std::move(value));
  return meaning;
}

void Declarations::add_slot(StateVariable added, std::optional<Expression> initial) {
  domain_.push_back(added.range);
  initial_values_.push_back(std::move(initial));
  model_.variables.push_back(std::move(added));
}

Range Declarations::range_of(const Json& type, const Scope& scope) {
  if (base_type(type) == "bool") return {0, 1};
  Range range = word_range;
  if (type.type != Json::Type::object) return range;
  if (const Json* lower = type.find("lower-bound")) {
    range.lower = reader_.small_constant(*lower, scope);
  }
  if (const Json* upper = type.find("upper-bound")) {
    range.upper = reader_.small_constant(*upper, scope);
  }
  if (range.empty()) type.fail("the lower bound is above the upper one");
  return range;
}

Meaning Declarations::add_transient_slots(const Json& type, const Meaning& initial,
                                          Transient& transient) {
  context_.check();
  const std::string& base = base_type(type);
  const Json& given = (*transient.declaration)["initial-value"];
  if ((base == "array") != initial.is_array()) given.fail("this is not of the variable's type");
  if (initial.is_array()) {
    Meaning array;
    for (const Meaning& cell : initial.cells) {
      array.cells.push_back(add_transient_slots(type["base"], cell, transient));
    }
    return array;
  }
  if (base != "bool" && base != "int" && base != "real") {
    type.unsupported(fmt::format("a transient variable of the type `{}`", base));
  }
  if ((base == "bool") != initial.scalar.is_condition()) {
    given.fail("this is not of the variable's type");
  }
  const Expression value = as_number(initial.scalar);
  if (!value.constant()) given.fail("expected a constant");

  transient.is_real = base == "real";
  const auto slot = static_cast<Slot>(domain_.size());
  domain_.push_back(transient.is_real ? Range{} : range_of(type, *transient.scope));
  model_.transients.push_back(domain_.back());
  transient.resets.push_back({slot, value});
  if (transient.is_real) return {variable(slot) / number(1)};
  return {base == "bool" ? within(variable(slot), {.lower = 1}) : variable(slot)};
}

void Declarations::read_initial_states(const Json& root) {
  const auto restriction_of = [&](const Json& owner, const Scope& scope) {
    const Json* restriction = owner.find("restrict-initial");
    if (restriction == nullptr) return truth(true);
    const Expression condition = reader_.condition((*restriction)["exp"], scope);
    return all({!checked_undefined(condition, *restriction), condition});
  };
  const auto values_of = [&](std::size_t first, std::size_t end) {
    Expressions equations;
    for (auto slot = static_cast<Slot>(first); slot < end; ++slot) {
      if (initial_values_[slot]) equations.push_back(equal(variable(slot), *initial_values_[slot]));
    }
    return all(std::move(equations));
  };

  // The global slots come first, and then each automaton's location with its local slots.
  const Slot globals = instances_.front().location;
  const std::size_t width = model_.variables.size();
  Expressions conditions{restriction_of(root, global_)};
  const Expression global = all({conditions.front(), values_of(0, globals)});
  for (std::size_t i = 0; i < instances_.size(); ++i) {
    const Instance& each = instances_[i];
    conditions.push_back(restriction_of(*each.automaton, each.scope));
    if (const Json* restriction = each.automaton->find("restrict-initial")) {
      const std::size_t end = i + 1 < instances_.size() ? instances_[i + 1].location : width;
      require_local_effect(all({conditions.back(), values_of(each.location, end)}), global, globals,
                           model_, *restriction, context_);
    }
    Expressions places;
    for (const Json* name : (*each.automaton)["initial-locations"].elements()) {
      context_.check();
      const Expression place = number(location(each, *name));
      places.push_back(equal(variable(each.location), place));
      if (name->parent->children.size() == 1) initial_values_[each.location] = place;
    }
    conditions.push_back(any(std::move(places)));
  }
  conditions.push_back(values_of(0, width));
  model_.initial = all(std::move(conditions));
}

const Instance& Declarations::instance(const Json& name, const Json* index) const {
  for (std::size_t i = 0; i < instances_.size(); ++i) {
    if ((*instances_[i].automaton)["name"].text != name.string()) continue;
    if (index == nullptr || std::cmp_equal(index->integer(), i)) return instances_[i];
  }
  name.fail("the system has no automaton `{}`{}", name.text,
            index != nullptr ? " at the index " + index->text : "");
}

Integer Declarations::location(const Instance& instance, const Json& name) const {
  const auto& names = model_.variables[instance.location].locations;
  const auto found = std::ranges::find(names, name.string());
  if (found == names.end()) name.fail("`{}` has no location `{}`", instance.name, name.text);
  return found - names.begin();
}

std::size_t Declarations::action(const Json& name) const {
  const auto found = std::ranges::find(model_.actions, name.string());
  if (found == model_.actions.end()) name.fail("the model has no action `{}`", name.text);
  return found - model_.actions.begin();
}

}  // namespace provenn::jani
