#include "model/jani/query.hpp"

#include <algorithm>

namespace provenn::jani {
namespace {

// Lists the parts of a formula that speak of runs. Returns false if one of them, or anything else,
// needs the runs of other states than the one that the formula is asked of.
bool list_outermost(const StateFormula& formula, std::vector<const StateFormula*>& parts) {
  using enum StateFormula::Kind;
  if (formula.is_on_runs()) {
    parts.push_back(&formula);
    return std::ranges::all_of(formula.operands,
                               [](const StateFormula& each) { return each.kind == plain; });
  }
  if (formula.kind == deadlock || (formula.kind == filter && !formula.is_over_starts()))
    return false;
  return std::ranges::all_of(formula.operands,
                             [&](const StateFormula& each) { return list_outermost(each, parts); });
}

// Where a part of the formula has no meaning. A run must not stop there, or that would go unseen.
Expression any_undefined(const StateFormula& formula) {
  if (formula.is_on_runs()) return truth(false);
  Expressions causes{undefined(formula.expression)};
  for (const StateFormula& each : formula.operands) causes.push_back(any_undefined(each));
  return any(std::move(causes));
}

}  // namespace

// A transient variable is never negative if none of the values that it is given can be.
bool may_lose(const Reward& reward, const Model& model, Context& context) {
  const Ranges declared = model.domain_in_step();
  const auto may_be = [&](const Expression& value, const Ranges& box) {
    context.check();
    return !simplify(less(as_number(value), number(0)), box).is_false();
  };
  if (reward.on_exit && may_be(*reward.on_exit, declared)) return true;
  if (!reward.on_step) return false;
  Ranges box = declared;
  for (const auto& [slot, value] : reward.on_step->resets) {
    if (!may_be(value, declared)) box[slot].lower = std::max<Integer>(box[slot].lower, 0);
  }
  const auto allow_for = [&](const Stages& stages) {
    for (const Stage& stage : stages) {
      for (const Write& write : stage.writes) {
        if (box[write.slot] == declared[write.slot] || !may_be(write.value, declared)) continue;
        box[write.slot] = declared[write.slot];
      }
    }
  };
  for (const Destination& each : model.destinations) allow_for(each.stages);
  std::ranges::for_each(reward.on_step->stages, allow_for);
  return may_be(reward.on_step->value, box);
}

bool StateFormula::is_condition() const {
  switch (kind) {
    case Kind::plain:
      return expression.is_condition();
    case Kind::filter:
      return fold == Fold::all || fold == Fold::any;
    case Kind::deadlock:
    case Kind::unsafe:
    case Kind::negation:
    case Kind::conjunction:
    case Kind::disjunction:
    case Kind::comparison:
    case Kind::exists:
      return true;
    default:
      return false;
  }
}

bool StateFormula::is_probability() const {
  if (kind == Kind::filter) return fold != Fold::sum && operands[0].is_probability();
  if (kind == Kind::difference) return operands[0].constant() == 1 && operands[1].is_probability();
  if (kind != Kind::minimum && kind != Kind::maximum && kind != Kind::product)
    return kind == Kind::probability;
  return operands[0].is_probability() && operands[1].is_probability();
}

std::optional<Rational> StateFormula::constant() const {
  return kind == Kind::plain ? expression.constant() : std::nullopt;
}

const StateFormula* PctlQuery::shown() const {
  if (!formula.is_condition()) return &formula;
  const bool has_number = formula[0].kind == StateFormula::Kind::comparison;
  return has_number && formula[0][1].constant() ? &formula[0][0] : nullptr;
}

Expression PctlQuery::settled(const Model& model) const {
  std::vector<const StateFormula*> parts;
  if (!list_outermost(formula, parts)) return truth(false);
  Expressions conditions{!model.ill_formed, !any_undefined(formula)};
  for (const StateFormula* part : parts) {
    if (part->operands.empty()) return truth(false);
    const Expression& target = part->operands.back().expression;
    const Expression stay = part->operands.size() == 2 ? (*part)[0].expression : truth(true);
    const auto has_lower = [](const RewardBound& bound) { return bound.window.lower.has_value(); };
    const bool may_be_early = part->steps.lower > 0 || std::ranges::any_of(part->bounds, has_lower);
    conditions.push_back(!undefined(target));
    conditions.push_back(
        any({may_be_early ? truth(false) : target, all({!undefined(stay), !stay})}));
    if (part->is_instant) conditions.push_back(!undefined(*rewards[part->reward].on_exit));
  }
  return all(std::move(conditions));
}

Integer PctlQuery::horizon() const {
  std::vector<const StateFormula*> parts;
  if (!list_outermost(formula, parts)) return unbounded;
  Integer steps = 0;
  for (const StateFormula* part : parts) steps = std::max(steps, part->steps.upper);
  return steps;
}

std::optional<PlainReachability> as_reachability(const PctlQuery& query) {
  using enum StateFormula::Kind;
  const StateFormula& top = query.formula;
  if (!top.is_condition()) return std::nullopt;
  const bool is_of_all = top.fold == StateFormula::Fold::all;
  if (!top.is_over_starts()) {
    // A filter ranges over the reachable states.
    if (top[0].kind != plain || top[1].kind != plain) return std::nullopt;
    const Expression sought = is_of_all ? !top[0].expression : top[0].expression;
    return PlainReachability{truth(true), all({top[1].expression, sought}), is_of_all, true};
  }
  const bool is_denied = top[0].kind == negation;
  const StateFormula& claim = is_denied ? top[0][0] : top[0];
  if (claim.kind != exists || claim.is_negated || claim.is_bounded()) return std::nullopt;
  if (claim[0].kind != plain || claim[1].kind != plain) return std::nullopt;
  return PlainReachability{claim[0].expression, claim[1].expression, is_denied,
                           is_denied == is_of_all};
}

}  // namespace provenn::jani
