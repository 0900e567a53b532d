#include "formats/system/flow_builder.hpp"

#include <algorithm>
#include <bitset>
#include <utility>

namespace provenn::systems {
namespace {

// Marks the expressions that these need.
void mark_needed(const std::vector<Expression>& expressions, Ids unread, std::vector<bool>& marks) {
  while (!unread.empty()) {
    const Id id = unread.back();
    unread.pop_back();
    if (marks[id]) continue;
    marks[id] = true;
    unread.insert(unread.end(), expressions[id].operands.begin(), expressions[id].operands.end());
  }
}

// Each derivative is written in terms of the function's own value where it can be, so that the
// derivatives of the derivatives come to an end.
Id slope_of(Id value, Composer& composer) {
  const Function* const function = composer.at(value).function;
  const Id x = composer.at(value).operands[0];
  const auto square = [&](Id id) { return composer.combine(Op::multiply, id, id); };
  const auto reciprocal = [&](Id id) { return composer.apply(functions::reciprocal, id); };
  if (function == &functions::exp) return value;
  if (function == &functions::sin) return composer.apply(functions::cos, x);
  if (function == &functions::cos) return composer.negate(composer.apply(functions::sin, x));
  if (function == &functions::log) return reciprocal(x);
  if (function == &functions::sqrt) return composer.sum({reciprocal(value)}, {Rational(1, 2)});
  if (function == &functions::reciprocal) return composer.negate(square(value));
  if (function == &functions::sigmoid) return composer.subtract(value, square(value));
  const Id one = composer.constant(1);
  if (function == &functions::tanh) return composer.subtract(one, square(value));
  if (function != &functions::atan) throw std::logic_error("the function has no derivative here");
  return reciprocal(composer.sum({one, square(x)}, {1, 1}));
}

// For each number that a condition compares with 0: whether it may be negative, zero and positive.
using Signs = std::map<Id, std::bitset<3>>;

void add_signs(Id condition, bool holds, Composer& composer, Signs& signs, int depth = 0) {
  constexpr int most_levels = 6;
  const Op op = composer.at(condition).op;
  const Ids operands = composer.at(condition).operands;
  if (depth < most_levels && (op == Op::negation || op == (holds ? Op::all : Op::any))) {
    for (const Id operand : operands)
      add_signs(operand, holds != (op == Op::negation), composer, signs, depth + 1);
  }
  if (!is_comparison(op) || op == Op::is_index) return;
  const bool negative = holds == (op != Op::zero);
  const bool zero = holds == (op != Op::negative);
  const auto allow = [&](Id number, bool below, bool above) {
    std::bitset<3> allowed;
    allowed.set(0, below).set(1, zero).set(2, above);
    signs.try_emplace(number, allowed).first->second &= allowed;
  };
  allow(operands[0], negative, !holds);
  allow(composer.negate(operands[0]), !holds, negative);
}

// A guard often rules a fault out by its very form, as in `if x > 0 then sqrt(x) else 0`. Bounds
// cannot see that while x passes 0.
bool is_ruled_out(Id fault, Composer& composer) {
  if (composer.at(fault).op == Op::any) {
    const Ids cases = composer.at(fault).operands;
    return std::ranges::all_of(cases, [&](Id each) { return is_ruled_out(each, composer); });
  }
  Signs signs;
  add_signs(fault, true, composer, signs);
  return std::ranges::any_of(signs, [](const auto& entry) { return entry.second.none(); });
}

}  // namespace

// Copies the expressions that move into a fragment. What they read of the others is held.
class FlowBuilder::Extraction {
 public:
  Extraction(FlowBuilder& builder, const Ids& outputs)
      : builder_(builder), composer_(copy_, builder.draft_.context) {
    for (const Id output : outputs) fragment.outputs.push_back(copy(output));
    for (Id id = 0; id < copy_.expressions.size(); ++id) annotate(id);
    fragment.expressions = std::move(copy_.expressions);
    put_in_order();
  }

  Fragment fragment;
  Ids held;

 private:
  Id copy(Id id) {
    if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
    const Id made = make_copy(id);
    return copies_[id] = made;
  }

  Id make_copy(Id id) {
    Expression expression = builder_.composer_.at(id);
    const std::vector<std::size_t>& slots = builder_.flow_.slots;
    if (expression.op == Op::moving) {
      const auto position = std::ranges::lower_bound(slots, expression.index) - slots.begin();
      return composer_.add({.op = Op::state, .index = static_cast<std::size_t>(position)});
    }
    if (!builder_.moves(id) && !is_truth(expression.op) && expression.op != Op::constant) {
      held.push_back(id);
      return composer_.add({.op = Op::state, .index = slots.size() + held.size() - 1});
    }
    if (!builder_.moves(id) && is_comparison(expression.op))
      expression.operands.push_back(builder_.composer_.indicator(id));
    for (Id& operand : expression.operands) operand = copy(operand);
    if (expression.op == Op::divide) {
      return composer_.combine(Op::multiply, expression.operands[0],
                               composer_.apply(functions::reciprocal, expression.operands[1]));
    }
    // A root goes on as 0 below its domain, so that a run which gets there can be shown.
    if (expression.function == &functions::sqrt) {
      expression.operands[0] =
          composer_.combine(Op::maximum, expression.operands[0], composer_.constant(0));
    }
    expression.nearest.clear();
    return composer_.add(std::move(expression));
  }

  // A slope is added to the end of the list, so it gets its turn.
  void annotate(Id id) {
    const Expression& expression = composer_.at(id);
    fragment.moves.push_back(
        expression.op == Op::state
            ? expression.index < builder_.flow_.slots.size()
            : std::ranges::any_of(
                  expression.operands,
                  [&](Id operand) -> bool { return fragment.moves[operand]; }));
    std::vector<Interval>& enclosures = fragment.enclosures.emplace_back();
    for (const Rational& number : expression.numbers)
      enclosures.push_back(Interval::around(number));
    const bool has_slope = expression.op == Op::function && fragment.moves.back();
    fragment.slopes.push_back(has_slope ? slope_of(id, composer_) : 0);
  }

  void put_in_order() {
    const std::size_t size = fragment.expressions.size();
    std::vector<bool> is_plain(size);
    mark_needed(fragment.expressions, fragment.outputs, is_plain);
    std::vector<bool> is_needed = is_plain;
    mark_needed(fragment.expressions, fragment.slopes, is_needed);
    for (Id id = 0; id < size; ++id) {
      if (is_needed[id]) fragment.order.push_back(id);
    }
    fragment.plain = std::ranges::count(is_plain, true);
    std::ranges::stable_partition(fragment.order, [&](Id id) -> bool { return is_plain[id]; });
  }

  FlowBuilder& builder_;
  System copy_;
  Composer composer_;
  std::map<Id, Id> copies_;
};

FlowBuilder::FlowBuilder(Draft& draft)
    : draft_(draft), composer_(draft.composer), flow_(draft.system.flow) {
  if (draft.rates.empty()) return;
  std::erase_if(draft.rate_checks,
                [&](const Check& check) { return is_ruled_out(check.condition, composer_); });
  Ids states;
  Ids rates;
  for (const auto& [slot, rate] : draft.rates) {
    flow_.slots.push_back(slot);
    states.push_back(composer_.add({.op = Op::state, .index = slot}));
    rates.push_back(rate);
  }
  Extraction extraction(*this, rates);
  flow_.rates = std::move(extraction.fragment);
  Ids inputs = states;
  inputs.insert(inputs.end(), extraction.held.begin(), extraction.held.end());
  flow_.solution = composer_.add({.op = Op::flow, .operands = std::move(inputs)});

  Stage& step = draft.system.step;
  bool is_solved = std::ranges::none_of(draft.rate_checks,
                                        [&](const Check& check) { return moves(check.condition); });
  for (std::size_t i = 0; i < states.size(); ++i) {
    const std::optional<Id> solution = polynomial_solution(states[i], rates[i]);
    is_solved &= solution.has_value();
    step.next[flow_.slots[i]] =
        solution ? *solution
                 : composer_.add({.op = Op::arrival, .operands = {flow_.solution}, .index = i});
  }
  const Checks checks =
      is_solved ? draft.rate_checks
                : happens({.truth = composer_.constant_truth(false)}, {0, 0}, {1, 1}).checks;
  step.late_checks.insert(step.late_checks.end(), checks.begin(), checks.end());
}

bool FlowBuilder::moves(Id id) {
  while (moves_.size() <= id) {
    const Expression& expression = composer_.at(static_cast<Id>(moves_.size()));
    moves_.push_back(expression.op == Op::moving ||
                     std::ranges::any_of(expression.operands,
                                         [&](Id operand) -> bool { return moves_[operand]; }));
  }
  return moves_[id];
}

Id FlowBuilder::at_beginning(Id id) {
  if (!moves(id)) return id;
  if (const auto known = beginnings_.find(id); known != beginnings_.end()) return known->second;
  Expression expression = composer_.at(id);
  if (expression.op == Op::moving) return expression.operands[0];
  for (Id& operand : expression.operands) operand = at_beginning(operand);
  expression.nearest.clear();
  const Id made = composer_.add(std::move(expression));
  return beginnings_[id] = made;
}

// The derivative in time of an expression that is linear in the moving slots.
std::optional<Id> FlowBuilder::derivative(Id id) {
  if (!moves(id)) return composer_.constant(0);
  const auto [entry, is_new] = derivatives_.try_emplace(id);
  if (!is_new) return entry->second;
  Expression expression = composer_.at(id);
  Ids& operands = expression.operands;
  if (expression.op == Op::moving) return entry->second = draft_.rates.at(expression.index);
  if (expression.op == Op::multiply && moves(operands[0]) != moves(operands[1])) {
    const std::size_t moving = moves(operands[0]) ? 0 : 1;
    const std::optional<Id> change = derivative(operands[moving]);
    if (change) entry->second = composer_.combine(Op::multiply, operands[1 - moving], *change);
    return entry->second;
  }
  if (expression.op != Op::sum) return std::nullopt;
  for (Id& operand : operands) {
    const std::optional<Id> change = derivative(operand);
    if (!change) return std::nullopt;
    operand = *change;
  }
  expression.numbers.pop_back();
  return entry->second = composer_.sum(operands, expression.numbers);
}

// The Taylor series of a clock or of a chain of integrators ends. Such a slot's next value is a
// plain expression, which stays exact, and which every method can take.
std::optional<Id> FlowBuilder::polynomial_solution(Id state, Id rate) {
  constexpr int most_degree = 4;
  const Id zero = composer_.constant(0);
  Ids derivatives;
  for (std::optional<Id> next = rate; next != zero; next = derivative(*next)) {
    if (!next || derivatives.size() == most_degree) return std::nullopt;
    derivatives.push_back(*next);
  }
  Id change = zero;
  for (std::size_t k = derivatives.size(); k > 0; --k) {
    const Id mean = composer_.sum({at_beginning(derivatives[k - 1]), change}, {1, 1});
    change =
        composer_.combine(Op::multiply, composer_.sum({*draft_.period}, {Rational(1, k)}), mean);
  }
  return composer_.sum({state, change}, {1, 1});
}

Condition FlowBuilder::happens(const Condition& event, Interval from, Interval to) {
  if (flow_.slots.empty()) return event;
  Checks faults = draft_.rate_checks;
  std::ranges::copy_if(event.checks, std::back_inserter(faults), [&](const Check& check) {
    return !is_ruled_out(check.condition, composer_);
  });
  Ids conditions;
  for (const Check& fault : faults) conditions.push_back(fault.condition);
  const bool has_event = !composer_.is(event.truth, false);
  if (has_event) conditions.push_back(event.truth);

  Extraction extraction(*this, conditions);
  extraction.held.insert(extraction.held.begin(), flow_.solution);
  const Id watch = composer_.add(
      {.op = Op::watch, .operands = std::move(extraction.held), .index = flow_.watches.size()});
  flow_.watches.push_back({std::move(extraction.fragment), draft_.rate_checks.size(), from, to});
  const auto has_outcome = [&](std::size_t outcome) {
    return composer_.add({.op = Op::event, .operands = {watch}, .index = outcome});
  };
  Condition happened{.truth = has_event ? has_outcome(faults.size()) : event.truth};
  for (std::size_t i = 0; i < faults.size(); ++i) faults[i].condition = has_outcome(i);
  happened.checks = std::move(faults);
  happened.checks.push_back({.condition = has_outcome(flow_.watches.back().lost()),
                             .message = "the solution cannot be followed",
                             .is_loss = true});
  return happened;
}

}  // namespace provenn::systems
