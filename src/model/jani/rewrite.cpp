#include "model/jani/rewrite.hpp"

#include <algorithm>
#include <cassert>
#include <stdexcept>
#include <utility>

namespace provenn::jani {
namespace {

Expression rebuild(Kind kind, Expressions operands) {
  switch (kind) {
    case Kind::add:
      return operands[0] + operands[1];
    case Kind::multiply:
      return operands[0] * operands[1];
    case Kind::divide:
      return operands[0] / operands[1];
    case Kind::floor:
      return floor(operands[0]);
    case Kind::minimum:
      return minimum(operands[0], operands[1]);
    case Kind::if_then_else:
      return if_then_else(operands[0], operands[1], operands[2]);
    case Kind::select:
      return select(operands[0], {operands.begin() + 1, operands.end()});
    case Kind::negative:
      return less(operands[0], number(0));
    case Kind::not_positive:
      return at_most(operands[0], number(0));
    case Kind::zero:
      return equal(operands[0], number(0));
    case Kind::all:
      return all(std::move(operands));
    case Kind::any:
      return any(std::move(operands));
    case Kind::linear:
    case Kind::fraction:
    case Kind::constraint:
      break;
  }
  throw std::logic_error("an expression without operands cannot be rebuilt");
}

Expression substitute_in_sum(const Expression& expression,
                             std::span<const Assignment> assignments) {
  const auto assignment_to = [&](Slot slot) {
    return std::ranges::find(assignments, slot, &Assignment::slot);
  };
  const auto kept = [&](Summand summand) {
    return assignment_to(summand.slot) == assignments.end();
  };
  if (std::ranges::all_of(expression->sum, kept)) return expression;

  Expression::Node rest{.kind = Kind::linear, .offset = expression->offset};
  std::ranges::copy_if(expression->sum, std::back_inserter(rest.sum), kept);
  Expression total(std::move(rest));
  for (const Summand& summand : expression->sum) {
    if (!kept(summand)) total = total + number(summand.factor) * assignment_to(summand.slot)->value;
  }
  return expression.is_condition() ? within(total, expression->range) : total;
}

// Evaluation stops at the first operand that decides the whole. Halving keeps the result shallow.
Expression undefined_among(Kind kind, std::span<const Expression> operands) {
  if (operands.size() == 1) return undefined(operands.front());
  const auto first = operands.first(operands.size() / 2);
  const Expression later = undefined_among(kind, operands.subspan(first.size()));
  if (later.is_false()) return undefined_among(kind, first);
  const Expressions before(first.begin(), first.end());
  const Expression goes_on = kind == Kind::all ? all(before) : !any(before);
  return any({undefined_among(kind, first), all({goes_on, later})});
}

}  // namespace

Expression substitute(const Expression& expression, std::span<const Assignment> assignments) {
  if (expression->operands.empty()) return substitute_in_sum(expression, assignments);
  Expressions operands;
  bool changed = false;
  for (const Expression& operand : expression->operands) {
    operands.push_back(substitute(operand, assignments));
    changed |= !operands.back().is(operand);
  }
  return changed ? rebuild(expression->kind, std::move(operands)) : expression;
}

Expression simplify(const Expression& condition, const Ranges& box) {
  assert(condition.is_condition());
  if (!condition.is_junction()) {
    const Truth known = truth_on(condition, box);
    return known == Truth::open ? condition : truth(known == Truth::yes);
  }
  const Expressions& operands = condition->operands;
  const bool is_all = condition->kind == Kind::all;
  Expressions kept;
  bool changed = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Expression simpler = simplify(operands[i], box);
    if (is_all ? simpler.is_false() : simpler.is_true()) return simpler;
    if (!changed && simpler.is(operands[i])) continue;
    if (!changed) {
      kept.reserve(operands.size());
      kept.assign(operands.begin(), operands.begin() + static_cast<std::ptrdiff_t>(i));
    }
    changed = true;
    if (!simpler.is_true() && !simpler.is_false()) kept.push_back(std::move(simpler));
  }
  return changed ? rebuild(condition->kind, std::move(kept)) : condition;
}

Expression undefined(const Expression& expression) {
  if (!expression->partial) return truth(false);
  const Expressions& operands = expression->operands;
  if (expression.is_junction()) return undefined_among(expression->kind, operands);

  Expressions causes{undefined(operands[0])};
  for (std::size_t i = 1; i < operands.size(); ++i) {
    if (!operands[i]->partial) continue;
    Expression is_read;
    if (expression->kind == Kind::if_then_else) is_read = i == 1 ? operands[0] : !operands[0];
    if (expression->kind == Kind::select) {
      is_read = equal(operands[0], number(static_cast<Integer>(i) - 1));
    }
    causes.push_back(all({is_read, undefined(operands[i])}));
  }
  if (expression->kind == Kind::divide) causes.push_back(equal(operands[1], number(0)));
  if (expression->kind == Kind::select) {
    causes.push_back(!within(operands[0], {0, std::ssize(operands) - 2}));
  }
  return any(std::move(causes));
}

bool is_too_costly(const Expression& expression) {
  constexpr double highest_cost = 5e7;
  return expression->cost > highest_cost;
}

bool is_too_large(const Expression& expression) {
  constexpr double most_nodes = 1e7;
  constexpr std::uint32_t greatest_depth = 800;
  return is_too_costly(expression) || expression->size > most_nodes ||
         expression->depth > greatest_depth;
}

void list_atoms(const Expression& condition, Expressions& atoms) {
  if (!condition.is_junction()) {
    atoms.push_back(condition);
    return;
  }
  for (const Expression& operand : condition->operands) list_atoms(operand, atoms);
}

void mark_slots(const Expression& expression, std::vector<bool>& is_read) {
  for (const Summand& summand : expression->sum) is_read[summand.slot] = true;
  for (const Expression& operand : expression->operands) mark_slots(operand, is_read);
}

}  // namespace provenn::jani
