#include "model/jani/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace provenn::jani {
namespace {

Integer sum_in(std::span<const Summand> sum, StateView state) {
  Integer total = 0;
  for (const auto& [slot, factor] : sum) total += factor * state[slot];
  return total;
}

Integer last_cell(const Expression& selection) { return std::ssize(selection->operands) - 2; }

// The operand of an if-then-else or a selection that gives its value.
const Expression& chosen(const Expression& choice, StateView state) {
  if (choice->kind == Kind::if_then_else) return choice[holds(choice[0], state) ? 1 : 2];
  return choice[1 + std::clamp<Integer>(integer_value(choice[0], state), 0, last_cell(choice))];
}

bool sign_meets(Kind comparison, int sign) {
  if (comparison == Kind::zero) return sign == 0;
  return comparison == Kind::negative ? sign < 0 : sign <= 0;
}

Interval interval_of(Range range) {
  const Interval near{static_cast<double>(range.lower), static_cast<double>(range.upper)};
  if (near.magnitude() < 0x1p53) return near;
  return {std::nextafter(near.lower, -infinity), std::nextafter(near.upper, infinity)};
}

Interval interval_on(const Expression& number, const Ranges& box);

Interval interval_by_kind(const Expression& number, const Ranges& box) {
  const auto operand = [&](std::size_t i) { return interval_on(number[i], box); };
  switch (number->kind) {
    case Kind::linear:
      return interval_of(range_on(number, box));
    case Kind::fraction:
      return Interval::around(*number->fraction);
    case Kind::add:
      return operand(0) + operand(1);
    case Kind::multiply:
      return operand(0) * operand(1);
    case Kind::divide:
      return operand(0) / operand(1);
    case Kind::floor: {
      const Interval inner = operand(0);
      return {std::floor(inner.lower), std::floor(inner.upper)};
    }
    case Kind::minimum:
      return min(operand(0), operand(1));
    case Kind::if_then_else: {
      const Truth condition = truth_on(number[0], box);
      if (condition == Truth::open) return hull(operand(1), operand(2));
      return operand(condition == Truth::yes ? 1 : 2);
    }
    case Kind::select: {
      const Range index = range_on(number[0], box);
      const Integer first = std::clamp<Integer>(index.lower, 0, last_cell(number));
      Interval cells = operand(1 + first);
      for (Integer i = first + 1; i <= std::min(index.upper, last_cell(number)); ++i) {
        cells = hull(cells, operand(1 + i));
      }
      return cells;
    }
    case PROVENN_CONDITION_KINDS:
      break;
  }
  throw std::logic_error("a condition stands for a number");
}

Interval interval_on(const Expression& number, const Ranges& box) {
  const Interval values = interval_by_kind(number, box);
  return number->integral ? Interval{std::ceil(values.lower), std::floor(values.upper)} : values;
}

Truth comparison_on(const Expression& comparison, const Ranges& box) {
  const Interval values = interval_on(comparison[0], box);
  const auto sign = [](double value) { return value < 0 ? -1 : static_cast<int>(value > 0); };
  bool may_hold = false;
  bool may_fail = false;
  for (int each = sign(values.lower); each <= sign(values.upper); ++each) {
    (sign_meets(comparison->kind, each) ? may_hold : may_fail) = true;
  }
  if (may_hold != may_fail) return may_hold ? Truth::yes : Truth::no;
  if (free_slot(comparison, box)) return Truth::open;
  return holds(comparison, lowest_corner(box)) ? Truth::yes : Truth::no;
}

// These two are kept apart, so that what is linear is evaluated with no call and no stack frame.
[[gnu::noinline]] bool compound_holds(const Expression& condition, StateView state) {
  const auto operand_holds = [&](const Expression& operand) { return holds(operand, state); };
  switch (condition->kind) {
    case Kind::all:
      return std::ranges::all_of(condition->operands, operand_holds);
    case Kind::any:
      return std::ranges::any_of(condition->operands, operand_holds);
    case Kind::negative:
    case Kind::not_positive:
    case Kind::zero: {
      const Expression& number = condition[0];
      if (!number->fits_word) return sign_meets(condition->kind, sgn(exact_value(number, state)));
      const Integer sign = std::clamp<Integer>(integer_value(number, state), -1, 1);
      return sign_meets(condition->kind, static_cast<int>(sign));
    }
    case Kind::constraint:
    case PROVENN_NUMBER_KINDS:
      break;
  }
  throw std::logic_error("a number stands for a condition");
}

[[gnu::noinline]] Integer compound_value(const Expression& number, StateView state) {
  if (!number->fits_word) {
    const Rational value = exact_value(number, state);
    return abs(value) < unbounded ? value.get_num().get_si() : sgn(value) * unbounded;
  }
  const auto operand = [&](std::size_t i) { return integer_value(number[i], state); };
  switch (number->kind) {
    case Kind::add:
      return operand(0) + operand(1);
    case Kind::multiply:
      return operand(0) * operand(1);
    case Kind::floor: {
      const Integer divisor = integer_value(number[0][1], state);
      return divisor == 0 ? 0 : divide_down(integer_value(number[0][0], state), divisor);
    }
    case Kind::minimum:
      return std::min(operand(0), operand(1));
    case Kind::if_then_else:
    case Kind::select:
      return integer_value(chosen(number, state), state);
    case Kind::linear:
    case Kind::fraction:
    case Kind::divide:
    case PROVENN_CONDITION_KINDS:
      break;
  }
  throw std::logic_error("a condition stands for a number");
}

}  // namespace

bool holds(const Expression& condition, StateView state) {
  if (condition->kind != Kind::constraint) return compound_holds(condition, state);
  return condition->range.contains(sum_in(condition->sum, state));
}

Integer integer_value(const Expression& number, StateView state) {
  if (number->kind != Kind::linear) return compound_value(number, state);
  return sum_in(number->sum, state) + number->offset;
}

Rational exact_value(const Expression& number, StateView state) {
  if (number->fits_word) return integer_value(number, state);
  const auto operand = [&](std::size_t i) { return exact_value(number[i], state); };
  switch (number->kind) {
    case Kind::fraction:
      return *number->fraction;
    case Kind::add:
      return operand(0) + operand(1);
    case Kind::multiply:
      return operand(0) * operand(1);
    case Kind::divide: {
      const Rational divisor = operand(1);
      return divisor == 0 ? divisor : Rational(operand(0) / divisor);
    }
    case Kind::floor:
      return floor(operand(0));
    case Kind::minimum:
      return std::min(operand(0), operand(1));
    case Kind::if_then_else:
    case Kind::select:
      return exact_value(chosen(number, state), state);
    case Kind::linear:
    case PROVENN_CONDITION_KINDS:
      break;
  }
  throw std::logic_error("a condition stands for a number");
}

Truth truth_on(const Expression& condition, const Ranges& box) {
  if (condition->kind == Kind::constraint) {
    const Range values = range_on(condition->sum, box);
    const Range allowed = condition->range;
    if (values.lower > allowed.upper || values.upper < allowed.lower) return Truth::no;
    return allowed.contains(values) ? Truth::yes : Truth::open;
  }
  if (!condition.is_junction()) return comparison_on(condition, box);
  const Truth decisive = condition->kind == Kind::all ? Truth::no : Truth::yes;
  Truth whole = condition->kind == Kind::all ? Truth::yes : Truth::no;
  for (const Expression& operand : condition->operands) {
    const Truth part = truth_on(operand, box);
    if (part == decisive) return part;
    if (part == Truth::open) whole = part;
  }
  return whole;
}

Range range_on(std::span<const Summand> sum, const Ranges& box) {
  Range total{0, 0};
  for (const auto& [slot, factor] : sum) {
    total.lower += factor * (factor > 0 ? box[slot].lower : box[slot].upper);
    total.upper += factor * (factor > 0 ? box[slot].upper : box[slot].lower);
  }
  return total;
}

Range range_on(const Expression& number, const Ranges& box) {
  if (number->kind == Kind::linear) {
    const Range sum = range_on(number->sum, box);
    return {sum.lower + number->offset, sum.upper + number->offset};
  }
  const Interval values = interval_on(number, box);
  const Interval limits{-static_cast<double>(unbounded), static_cast<double>(unbounded)};
  return {static_cast<Integer>(limits.clamp(values.lower)),
          static_cast<Integer>(limits.clamp(values.upper))};
}

std::optional<Slot> free_slot(const Expression& expression, const Ranges& box) {
  for (const Summand& summand : expression->sum) {
    if (!box[summand.slot].is_point()) return summand.slot;
  }
  for (const Expression& operand : expression->operands) {
    if (const auto slot = free_slot(operand, box)) return slot;
  }
  return std::nullopt;
}

State lowest_corner(const Ranges& box) {
  State state;
  state.reserve(box.size());
  for (const Range& range : box) state.push_back(static_cast<std::int32_t>(range.lower));
  return state;
}

}  // namespace provenn::jani
