#include "formats/jani/policy_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/jani/formula.hpp"
#include "model/jani/poller.hpp"

namespace provenn::jani {
namespace {

constexpr Integer largest_group = 1 << 16;
// The range of an expression is found by trying at most so many states.
constexpr double most_tried_states = 1 << 22;

bool is_few(Range range) { return range.upper - range.lower < largest_group; }

std::vector<Rational> values_in(Range range) {
  std::vector<Rational> values;
  for (Integer value = range.lower; value <= range.upper; ++value) values.emplace_back(value);
  return values;
}

bool declares(const Scope& scope, std::string_view name) {
  return scope.symbols.contains(name) || (scope.outer != nullptr && declares(*scope.outer, name));
}

// What has the slots that bear a symbol's type. A constant has none.
const Meaning* typed_meaning(const Symbol& symbol) {
  if (symbol.role == Symbol::Role::constant) return nullptr;
  return symbol.role == Symbol::Role::transient ? &symbol.in_transition : &symbol.meaning;
}

bool is_plain_variable(const Expression& value) {
  return value->kind == Kind::linear && value->sum.size() == 1 && value == variable(slot_of(value));
}

}  // namespace

PolicyInputs::PolicyInputs(const Json& entries, Declarations& declarations, const Model& model,
                           Context& context)
    : declarations_(declarations),
      model_(model),
      context_(context),
      scope_{.outer = &declarations.property_scope()} {
  for (const Instance& each : declarations.instances()) {
    const std::string& name = model.variables[each.location].name;
    if (declares(scope_, name)) continue;
    scope_.symbols[name] = {Symbol::Role::variable, {variable(each.location)}};
  }
  for (const Json* entry : entries.elements()) read_entry(*entry);
  if (inputs_.empty()) entries.fail("the policy has no input");
}

// JANI allows any text as a name, so a name goes before a formula.
const Json& PolicyInputs::resolve(const Json* term, const Json& entry) {
  if (term->type != Json::Type::string || declares(scope_, term->text)) return *term;
  return parse_formula(*term, entry, formulas_);
}

// A group is `{"one-hot": TERM}`, or one of PlaJA's entries with `"one-hot": true`.
void PolicyInputs::read_entry(const Json& entry) {
  const Json& term = resolve(&entry, entry);
  const auto member = [](const Json& json, std::string_view key) {
    return json.type == Json::Type::object ? json.find(key) : nullptr;
  };
  const Json* group = member(term, "one-hot");
  const Json* values = member(term, "values");
  const std::size_t first = inputs_.size();
  if (group != nullptr && member(term, "name") == nullptr) {
    if (term.find("index") != nullptr || term.find("automaton") != nullptr) {
      entry.fail("`index` and `automaton` go with a `name`");
    }
    const Json& grouped = resolve(group, entry);
    if (member(grouped, "one-hot") != nullptr || member(grouped, "values") != nullptr) {
      entry.fail("a one-hot group cannot stand in another");
    }
    read_term(grouped, entry);
  } else {
    read_term(term, entry);
    if (group == nullptr || !group->boolean()) {
      if (values != nullptr) entry.fail("only a one-hot group has `values`");
      return;
    }
  }
  for (Input& input : std::span(inputs_).subspan(first)) {
    input.one_hot = values != nullptr ? read_values(*values, input) : values_in(range_of(input));
  }
}

void PolicyInputs::read_term(const Json& term, const Json& entry) {
  context_.check();
  if (term.type == Json::Type::object && term.op().empty()) return read_named(term, entry);
  const Meaning meaning = declarations_.reader().read(term, scope_);
  add_cells(meaning, term.type == Json::Type::string ? typed_meaning(scope_.find(term)) : nullptr,
            entry);
}

// PlaJA's form: a variable, a cell of one, or an automaton's location.
void PolicyInputs::read_named(const Json& term, const Json& entry) {
  const Json& name = term["name"];
  const Json* index = term.find("index");
  const Scope* scope = &scope_;
  if (const Json* owner = term.find("automaton")) {
    scope = &declarations_.instance((*owner)["name"], owner->find("index")).scope;
  } else if (index != nullptr &&
             std::ranges::find(term.children, "automaton", &Json::key) == term.children.end()) {
    return add_cells({variable(declarations_.instance(name, index).location)}, nullptr, entry);
  }

  const Symbol& symbol = scope->find(name);
  const Meaning* typed = typed_meaning(symbol);
  if (index == nullptr) return add_cells(symbol.meaning, typed, entry);
  const std::vector<Meaning>& cells = symbol.meaning.cells;
  if (cells.empty()) index->fail("`{}` is no array", name.text);
  const Integer cell = index->integer();
  if (cell < 0 || cell >= std::ssize(cells))
    index->fail("`{}` has {} cells", name.text, cells.size());
  add_cells(cells[cell], typed != nullptr ? &typed->cells[cell] : nullptr, entry);
}

void PolicyInputs::add_cells(const Meaning& meaning, const Meaning* typed, const Json& entry) {
  for (std::size_t i = 0; i < meaning.cells.size(); ++i) {
    add_cells(meaning.cells[i], typed != nullptr ? &typed->cells[i] : nullptr, entry);
  }
  if (meaning.is_array()) return;
  Input& input = inputs_.emplace_back(Input{&entry, as_number(meaning.scalar)});
  const Expression& bearer = typed != nullptr ? typed->scalar : meaning.scalar;
  if (bearer.is_condition()) {
    input.declared = Range{0, 1};
  } else if (is_plain_variable(bearer) && is_few(declarations_.domain()[slot_of(bearer)])) {
    input.declared = declarations_.domain()[slot_of(bearer)];
  }
}

std::vector<Rational> PolicyInputs::read_values(const Json& values, const Input& input) {
  static const std::vector<std::string> none;
  const std::vector<std::string>& locations =
      is_plain_variable(input.value) ? model_.variables[slot_of(input.value)].locations : none;
  std::vector<Rational> listed;
  std::set<Rational> seen;
  for (const Json* each : values.elements()) {
    if (each->type == Json::Type::string && !locations.empty()) {
      listed.emplace_back(std::ranges::find(locations, each->text) - locations.begin());
      if (listed.back() == locations.size()) each->fail("there is no location `{}`", each->text);
    } else {
      const Meaning meaning = declarations_.reader().read(*each, scope_);
      const std::optional<Rational> value = as_number(meaning.scalar).constant();
      if (meaning.is_array() || !value) each->fail("a value of a one-hot group is a constant");
      listed.push_back(*value);
    }
    if (!seen.insert(listed.back()).second) each->fail("the one-hot group lists a value twice");
  }
  if (listed.empty()) input.entry->fail("the one-hot group has no value");
  return listed;
}

// The range decides which input stands for which value, so an enclosure of it would not do.
Range PolicyInputs::range_of(const Input& input) const {
  if (input.declared) return *input.declared;
  const Expression& value = input.value;
  const auto refuse = [&](std::string_view cause) {
    input.entry->fail("this {}, so list the `values` of its one-hot group", cause);
  };
  if (!value->integral) refuse("may be a fraction");
  const Ranges domain = model_.domain();
  Range range = range_on(value, domain);
  if (value->kind != Kind::linear) {
    std::vector<bool> is_read(domain.size());
    mark_slots(value, is_read);
    std::vector<Slot> slots;
    double count = 1;
    for (Slot slot = 0; slot < domain.size(); ++slot) {
      if (!is_read[slot]) continue;
      slots.push_back(slot);
      count *= static_cast<double>(domain[slot].upper - domain[slot].lower + 1);
    }
    if (count > most_tried_states) refuse("reads too many states for its range to be found");
    const Expression has_none = checked_undefined(value, *input.entry);
    Poller poller(context_);
    State state = lowest_corner(domain);
    range = {unbounded, -unbounded};
    for (auto moved = slots.begin(); true; ++state[*moved]) {
      poller.count(value->cost + has_none->cost);
      if (!holds(has_none, state)) {
        const Integer here = integer_value(value, state);
        range = {std::min(range.lower, here), std::max(range.upper, here)};
      }
      for (moved = slots.begin(); moved != slots.end() && state[*moved] == domain[*moved].upper;
           ++moved) {
        state[*moved] = static_cast<std::int32_t>(domain[*moved].lower);
      }
      if (moved == slots.end()) break;
    }
  }
  if (range.empty()) input.entry->fail("this has a value in no state");
  if (range.upper >= range.lower + largest_group) refuse("has no bounds, or very wide ones");
  return range;
}

Expressions PolicyInputs::features() const {
  Expressions features;
  for (const Input& input : inputs_) {
    context_.check();
    if (input.one_hot.empty()) features.push_back(input.value);
    for (const Rational& value : input.one_hot) {
      features.push_back(as_number(equal(input.value, number(value))));
    }
  }
  return features;
}

Expression PolicyInputs::forbid_undefined(Model& model) const {
  const Ranges domain = model.domain();
  Expressions states;
  const auto forbid = [&](const Expression& where, const Json& entry, const std::string& error) {
    if (where.is_false()) return;
    check_cost(where, entry);
    states.push_back(simplify(where, domain));
    model.forbid(states.back(), "the policy's " + entry.place(), error);
  };
  for (const auto& [entry, value, declared, one_hot] : inputs_) {
    context_.check();
    forbid(undefined(value), *entry, "this divides by zero, or uses an index outside its array");
    if (one_hot.empty()) continue;
    // A run of whole values is one range, which keeps the condition short.
    std::vector<Rational> sorted = one_hot;
    std::ranges::sort(sorted);
    Expressions misses;
    for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
      while (value->integral && sorted[last].get_den() == 1 && last + 1 < sorted.size() &&
             sorted[last + 1] == sorted[last] + 1) {
        ++last;
      }
      misses.push_back(
          any({less(value, number(sorted[first])), less(number(sorted[last]), value)}));
    }
    forbid(all(std::move(misses)), *entry, "its value is none of those of its one-hot group");
  }
  return any(std::move(states));
}

std::string PolicyInputs::as_one_hot_groups(std::size_t count) const {
  std::vector<std::string> groups;
  std::size_t values = 0;
  for (const Input& input : inputs_) {
    const Expression& value =
        input.value->kind == Kind::if_then_else ? input.value[0] : input.value;
    if (!input.one_hot.empty() || !input.declared ||
        !(value.is_bound() || is_plain_variable(value)))
      return "";
    values += input.declared->upper - input.declared->lower + 1;
    groups.push_back(fmt::format("\"one_hot({})\"", model_.variables[slot_of(value)].name));
  }
  return values == count ? fmt::format("{}", fmt::join(groups, ", ")) : "";
}

}  // namespace provenn::jani
