#include "formats/system/property_builder.hpp"

#include <algorithm>
#include <utility>

#include "formats/system/monitor.hpp"
#include "model/system/ball.hpp"

namespace provenn::systems {
namespace {

constexpr Interval step_begins{0, 0};
constexpr Interval step_ends{1, 1};

}  // namespace

PropertyBuilder::PropertyBuilder(Draft& draft, FlowBuilder& flow)
    : draft_(draft),
      composer_(draft.composer),
      flow_(flow),
      has_temporal_(draft.composer),
      progression_(draft, [this](const Temporal& during) { return expand(during); }) {}

// A multiple of an irrational period shows as one in its expression, where no enclosure could tell.
PropertyBuilder::Instant PropertyBuilder::locate(Id time, const Token& word) try {
  const Id period = *draft_.period;
  const Ball steps =
      constant_value(draft_.system, composer_.combine(Op::divide, time, period), draft_.context);
  Rational step = floor_of(steps.centre + Rational(1, 2));
  Interval share = step_begins;
  if (composer_.sum({time, period}, {1, -step}) != composer_.constant(0)) {
    step = BallArithmetic(256, true, {}, draft_.context).floor(steps).centre;
    share = intersect(Ball{steps.centre - step, steps.radius}.enclosure(), {0, 1});
  }
  if (step < 0 || step > most_steps)
    word.fail("a time must lie from 0 to the beginning of step {}", most_steps);
  return {step.get_num().get_ui(), share};
} catch (const Undecidable&) {
  word.fail("it cannot be told in which step an end of this window lies");
}

std::pair<PropertyBuilder::Instant, PropertyBuilder::Instant> PropertyBuilder::window_of(
    const Temporal& during) {
  const auto [from, to] = *during.times;
  const std::pair window{locate(from, during.word), locate(to, during.word)};
  const Ball length = constant_value(draft_.system, composer_.subtract(to, from), draft_.context);
  if (length.centre < 0 || length.enclosure().lower < 0)
    during.word.fail("this window ends before it begins");
  return window;
}

Id PropertyBuilder::replaced(Id id, Id old, bool holds, std::map<Id, Id>& known) {
  if (id == old) return composer_.constant_truth(holds);
  if (!has_temporal_(id) || composer_.at(id).op == Op::temporal) return id;
  if (const auto found = known.find(id); found != known.end()) return found->second;
  Expression expression = composer_.at(id);
  for (Id& operand : expression.operands) operand = replaced(operand, old, holds, known);
  expression.nearest.clear();
  const Id made = expression.op == Op::negation    ? composer_.negation(expression.operands[0])
                  : expression.op == Op::indicator ? composer_.indicator(expression.operands[0])
                  : expression.op == Op::all       ? composer_.all(expression.operands)
                  : expression.op == Op::any       ? composer_.any(expression.operands)
                                                   : composer_.add(std::move(expression));
  return known[id] = made;
}

// What the operator asks of a part of the present step. A temporal operator in its operand has one
// value through the step, so there is a case for each value.
Condition PropertyBuilder::within_step(const Temporal& during, const Condition& operand,
                                       Interval from, Interval to) {
  constexpr std::size_t most_watches = 2000;
  if (draft_.system.flow.watches.size() > most_watches)
    throw Unplaced("there are too many `during` operators, or too many others inside one");
  if (!has_temporal_(operand)) {
    if (during.kind == Temporal::Kind::eventually) return flow_.happens(operand, from, to);
    Condition broken = flow_.happens({operand.checks, composer_.negation(operand.truth)}, from, to);
    return {std::move(broken.checks), composer_.negation(broken.truth)};
  }
  const auto is_temporal = [&](Id id) { return has_temporal_(id); };
  Id inner = has_temporal_(operand.truth)
                 ? operand.truth
                 : std::ranges::find_if(operand.checks, is_temporal, &Check::condition)->condition;
  while (composer_.at(inner).op != Op::temporal)
    inner = *std::ranges::find_if(composer_.at(inner).operands, is_temporal);
  const auto given = [&](bool holds) {
    std::map<Id, Id> known;
    Condition rest = operand;
    rest.truth = replaced(rest.truth, inner, holds, known);
    for (Check& check : rest.checks)
      check.condition = replaced(check.condition, inner, holds, known);
    return draft_.add_temporal(
        {.word = during.word, .last = 0, .operand = within_step(during, rest, from, to)});
  };
  const Id if_true = given(true);
  const Id if_false = given(false);
  return {.truth = composer_.all({composer_.any({composer_.negation(inner), if_true}),
                                  composer_.any({inner, if_false}),
                                  composer_.any({if_true, if_false})})};
}

Id PropertyBuilder::expand(const Temporal& during) {
  const auto [from, to] = window_of(during);
  Ids parts;
  const auto add_part = [&](std::size_t first, std::size_t last, Interval begin, Interval end) {
    parts.push_back(
        draft_.add_temporal({.kind = during.kind,
                             .word = during.word,
                             .first = first,
                             .last = last,
                             .operand = within_step(during, during.operand, begin, end)}));
  };
  std::size_t step = from.step;
  if (from.share != step_begins && step < to.step) {
    add_part(step, step, from.share, step_ends);
    ++step;
  }
  if (step < to.step) add_part(step, to.step - 1, step_begins, step_ends);
  add_part(to.step, to.step, from.step == to.step ? from.share : step_begins, to.share);
  return during.kind == Temporal::Kind::always ? composer_.all(parts) : composer_.any(parts);
}

Property PropertyBuilder::plain_during(const Temporal& during) {
  Property property;
  (during.kind == Temporal::Kind::always ? property.keep : property.goal) =
      within_step(during, during.operand, step_begins, step_ends);
  property.during = {{0, infinity}, during.operand};
  if (!during.times) return property;
  const auto [from, to] = window_of(during);
  property.first = from.step;
  property.last = to.step;
  property.opening = within_step(during, during.operand, from.share, step_ends);
  property.closing = within_step(during, during.operand,
                                 from.step == to.step ? from.share : step_begins, to.share);
  const auto near = [&](Id time) {
    return round_nearest(constant_value(draft_.system, time, draft_.context).centre);
  };
  property.during->times = {near((*during.times)[0]), near((*during.times)[1])};
  return property;
}

Property PropertyBuilder::build(const Token& name, const Condition& formula) {
  // Whatever is not one operator is read once, at step 0.
  const Temporal once{.word = name, .last = 0, .operand = formula};
  const bool is_operator = composer_.at(formula.truth).op == Op::temporal && formula.checks.empty();
  Temporal outermost = is_operator ? draft_.temporals[composer_.at(formula.truth).index] : once;
  const bool is_until = outermost.kind == Temporal::Kind::until;
  const bool is_nested =
      has_temporal_(outermost.operand) || (is_until && has_temporal_(outermost.before));
  if (draft_.version == 1 && (is_nested || !is_operator))
    name.fail("a temporal operator inside a condition needs `version 2` as the first statement");
  if (is_nested) {
    if (is_until || outermost.times) {
      outermost = once;
    } else if (outermost.is_during) {
      outermost.operand = within_step(outermost, outermost.operand, step_begins, step_ends);
    }
    return monitor(std::string(name.text), outermost, draft_, progression_);
  }
  Property property{.first = outermost.first, .last = outermost.last};
  if (outermost.is_during) {
    property = plain_during(outermost);
  } else {
    (outermost.kind == Temporal::Kind::always ? property.keep : property.goal) = outermost.operand;
    if (is_until) property.keep = outermost.before;
  }
  property.name = name.text;
  return property;
}

}  // namespace provenn::systems
