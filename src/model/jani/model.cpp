#include "model/jani/model.hpp"

#include <algorithm>

#include "model/jani/product.hpp"

namespace provenn::jani {
namespace {

Expression where_enabled(const Model& model, const Sync& sync) {
  Expressions automata;
  for (const std::vector<std::uint32_t>& edges : sync.edges) {
    Expressions guards;
    for (const std::uint32_t edge : edges) guards.push_back(model.edges[edge].enabled);
    automata.push_back(any(std::move(guards)));
  }
  return all(std::move(automata));
}

}  // namespace

Ranges Model::domain() const {
  Ranges box;
  for (const StateVariable& each : variables) box.push_back(each.range);
  return box;
}

Ranges Model::domain_in_step() const {
  Ranges box = domain();
  box.insert(box.end(), transients.begin(), transients.end());
  return box;
}

void Model::add(const Operator& command) {
  const auto index = static_cast<std::uint32_t>(edges.size());
  const auto first = static_cast<std::uint32_t>(destinations.size());
  for (const Outcome& outcome : command.outcomes) {
    Stage stage{.undefined = outcome.undefined};
    for (const auto& [slot, value] : outcome.assignments) {
      stage.writes.push_back({.slot = slot, .value = value});
    }
    destinations.push_back({index, outcome.probability, {std::move(stage)}});
  }
  edges.push_back({.place = command.place,
                   .guard = command.guard,
                   .enabled = command.guard,
                   .first = first,
                   .end = static_cast<std::uint32_t>(destinations.size()),
                   .error = command.error});
  syncs.push_back({command.action, {{index}}});
  product = std::make_shared<Product>();
}

void Model::forbid(const Expression& condition, const std::string& place,
                   const std::string& error) {
  const Expression where = simplify(condition, domain());
  if (where.is_false()) return;
  add({.guard = where, .outcomes = {{.undefined = truth(true)}}, .place = place, .error = error});
}

void Model::require_defined(const Expression& expression, const std::string& place) {
  if (expression->partial) forbid(undefined(expression), place, undefined_in_words);
}

Expression Model::applicable(std::size_t action) const {
  Expressions ways;
  for (const Sync& sync : syncs) {
    if (sync.action == action) ways.push_back(where_enabled(*this, sync));
  }
  return any(std::move(ways));
}

Expression Model::some_edge_enabled() const {
  Expressions ways;
  for (const Sync& sync : syncs) ways.push_back(where_enabled(*this, sync));
  return any(std::move(ways));
}

Rational Model::probability(Destinations joint, StateView state) const {
  Rational whole = 1;
  for (const std::uint32_t each : joint)
    whole *= exact_value(destinations[each].probability, state);
  return whole;
}

std::string Model::place(Destinations joint) const {
  std::string text;
  for (const std::uint32_t each : joint) {
    text += (text.empty() ? "" : " with ") + edges[destinations[each].edge].place;
  }
  return text;
}

const std::vector<Operator>& Model::operators(Context& context) const {
  const std::scoped_lock lock(product->mutex);
  if (!product->operators) product->operators = multiply_out(*this, context);
  return *product->operators;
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
