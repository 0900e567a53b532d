#include "model/jani/region.hpp"

#include <algorithm>
#include <utility>

namespace provenn::jani {
namespace {

Range overlap(Range first, Range second) {
  return {std::max(first.lower, second.lower), std::min(first.upper, second.upper)};
}

}  // namespace

bool StateRegion::assume(const Expression& condition) {
  Expressions pending{condition};
  bool has_shrunk = false;
  while (!pending.empty()) {
    poller_.count(pending.back()->cost);
    const Expression simpler = simplify(pending.back(), box);
    pending.pop_back();
    for (const Expression& part : conjuncts(simpler)) {
      if (!part.is_bound()) {
        facts.push_back(part);
        continue;
      }
      Range& range = box[part->sum.front().slot];
      range = overlap(range, part->range);
      if (range.empty()) return false;
      has_shrunk = true;
    }
    if (pending.empty() && std::exchange(has_shrunk, false)) pending.swap(facts);
  }
  return !has_false_fact();
}

Truth StateRegion::truth_of(const Expression& condition) const {
  if (condition.is_bound() || facts.empty()) {
    poller_.count(condition->cost);
    return truth_on(condition, box);
  }
  if (!condition.is_junction()) {
    poller_.count(condition->cost + static_cast<double>(facts.size()));
  }
  if (condition->kind == Kind::constraint) {
    Range values = range_on(condition->sum, box);
    for (const Expression& fact : facts) {
      if (fact->sum == condition->sum) values = overlap(values, fact->range);
    }
    if (overlap(values, condition->range).empty()) return Truth::no;
    return condition->range.contains(values) ? Truth::yes : Truth::open;
  }
  if (!condition.is_junction()) {
    if (const Truth on_box = truth_on(condition, box); on_box != Truth::open) return on_box;
    if (std::ranges::count(facts, !condition) > 0) return Truth::no;
    return std::ranges::count(facts, condition) > 0 ? Truth::yes : Truth::open;
  }
  const Truth decisive = condition->kind == Kind::all ? Truth::no : Truth::yes;
  Truth whole = condition->kind == Kind::all ? Truth::yes : Truth::no;
  for (const Expression& operand : condition->operands) {
    const Truth part = truth_of(operand);
    if (part == decisive) return part;
    if (part == Truth::open) whole = part;
  }
  return whole;
}

bool StateRegion::has_false_fact() const {
  return std::ranges::any_of(facts, [&](const auto& fact) { return truth_of(fact) == Truth::no; });
}

Relaxation::Relaxation(const StateRegion& region, const Policy* policy) {
  const auto graph = std::make_shared<Graph>();
  std::vector<bool> is_read(region.box.size());
  for (const Expression& fact : region.facts) {
    if (fact->kind == Kind::constraint) mark_slots(fact, is_read);
  }
  if (policy != nullptr) {
    for (const Slot slot : policy->inputs) is_read[slot] = true;
  }
  for (Slot slot = 0; slot < is_read.size(); ++slot) {
    if (is_read[slot]) slots.push_back(slot);
  }
  const Values inputs = graph->add_inputs(slots.size());
  const auto value_of = [&](Slot slot) {
    return inputs[std::ranges::lower_bound(slots, slot) - slots.begin()];
  };

  std::vector<Formula> parts;
  const auto require = [&](std::span<const Summand> sum, Range range) {
    std::vector<Term> terms;
    for (const auto& [slot, factor] : sum) terms.push_back({value_of(slot), factor});
    if (range.upper != unbounded) parts.push_back(Formula::of({terms, -range.upper}));
    if (range.lower != -unbounded) {
      parts.push_back(Formula::of(negation(Atom{terms, -range.lower, true})));
    }
  };
  for (const Slot slot : slots) require(variable(slot)->sum, region.box[slot]);
  for (const Expression& fact : region.facts) {
    if (fact->kind == Kind::constraint) require(fact->sum, fact->range);
  }

  if (policy != nullptr) {
    Values arguments;
    for (const Slot slot : policy->inputs) arguments.push_back(value_of(slot));
    const Values moved = graph->append(*policy->network, arguments);
    for (const Value output : policy->network->outputs) graph->outputs.push_back(moved[output]);
  }
  query = {graph, Formula::all(std::move(parts))};
}

}  // namespace provenn::jani
