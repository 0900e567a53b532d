#include "formats/system/composer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cmath>

#include "model/system/ball.hpp"

namespace provenn::systems {
namespace {

constexpr std::size_t most_expressions = 4'000'000;
// Evaluation recurses this deep.
constexpr std::size_t most_depth = 1000;
constexpr std::size_t most_constant_bits = 100'000;
// A longer sum is not copied into the sums that use it.
constexpr std::size_t most_inlined_terms = 16;

}  // namespace

// A sign that shows in the expression's form saves a fault check. That matters in sqrt(abs(x)),
// where bounds would meet zero exactly, which is the hardest case for them.
bool Composer::is_never_negative(const Expression& expression) const {
  const Ids& operands = expression.operands;
  const auto is_known = [&](Id id) -> bool { return never_negative_[id]; };
  const auto is_opposite = [&](Id a, Id b) {
    const Expression& left = at(a);
    const Expression& right = at(b);
    if (right.op != Op::sum) return false;
    if (left.op != Op::sum)
      return right.operands == Ids{a} && right.numbers == std::vector<Rational>{-1, 0};
    return left.operands == right.operands &&
           std::ranges::equal(left.numbers, right.numbers,
                              [](const auto& x, const auto& y) { return x == -y; });
  };
  switch (expression.op) {
    case Op::constant:
    case Op::sum:
    case Op::minimum:
      return std::ranges::all_of(operands, is_known) &&
             std::ranges::all_of(expression.numbers,
                                 [](const Rational& number) { return number >= 0; });
    case Op::multiply:
      return operands[0] == operands[1] || std::ranges::all_of(operands, is_known);
    case Op::maximum:
      return std::ranges::any_of(operands, is_known) || is_opposite(operands[0], operands[1]) ||
             is_opposite(operands[1], operands[0]);
    case Op::function:
      return expression.function == &functions::sqrt || expression.function == &functions::exp;
    case Op::state:
    case Op::real_choice:
    case Op::integer_choice:
    case Op::divide:
    case Op::floor:
    case PROVENN_FLOW_OPS:
    case Op::select:
    case Op::indicator:
    case Op::argmax:
    case Op::call:
    case Op::output:
    case PROVENN_TRUTH_OPS:
      break;
  }
  return false;
}

Id Composer::add(Expression expression) {
  context_.check();
  const auto [entry, is_new] =
      known_.try_emplace({expression.op, expression.operands, expression.index, expression.numbers,
                          expression.function != nullptr ? expression.function->name : ""},
                         system_.expressions.size());
  if (!is_new) return entry->second;

  for (const Rational& number : expression.numbers) {
    expression.nearest.push_back(round_nearest(number));
    if (!(std::abs(expression.nearest.back()) < 1e300) || bits_of(number) > most_constant_bits) {
      throw Unplaced("this makes a number that is too large, or has too many digits");
    }
  }
  std::size_t depth = 0;
  for (const Id operand : expression.operands) depth = std::max(depth, depths_[operand] + 1);
  if (depth > most_depth) {
    throw Unplaced(fmt::format("this is a chain of more than {} operations", most_depth));
  }
  if (system_.expressions.size() == most_expressions) {
    throw Unplaced(fmt::format("the system has more than {} operations", most_expressions));
  }
  depths_.push_back(depth);
  never_negative_.push_back(is_never_negative(expression));
  system_.expressions.push_back(std::move(expression));
  return entry->second;
}

Id Composer::constant(const Rational& number) {
  return add({.op = Op::constant, .numbers = {number}});
}

const Rational* Composer::literal(Id id) const {
  return at(id).op == Op::constant ? at(id).numbers.data() : nullptr;
}

bool Composer::is(Id id, bool holds) const {
  return at(id).op == (holds ? Op::all : Op::any) && at(id).operands.empty();
}

Id Composer::sum(const Ids& operands, const std::vector<Rational>& weights) {
  assert(operands.size() == weights.size());
  std::map<Id, Rational> terms;
  Rational offset;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Expression& term = at(operands[i]);
    if (term.op == Op::constant ||
        (term.op == Op::sum && term.operands.size() <= most_inlined_terms)) {
      for (std::size_t j = 0; j < term.operands.size(); ++j) {
        terms[term.operands[j]] += weights[i] * term.numbers[j];
      }
      offset += weights[i] * term.numbers.back();
    } else {
      terms[operands[i]] += weights[i];
    }
  }
  std::erase_if(terms, [](const auto& term) { return term.second == 0; });
  if (terms.empty()) return constant(offset);
  if (terms.size() == 1 && terms.begin()->second == 1 && offset == 0) return terms.begin()->first;
  Expression total{.op = Op::sum};
  for (const auto& [operand, weight] : terms) {
    total.operands.push_back(operand);
    total.numbers.push_back(weight);
  }
  total.numbers.push_back(offset);
  return add(std::move(total));
}

Id Composer::combine(Op op, Id left, Id right) {
  assert(op == Op::multiply || op == Op::divide || op == Op::maximum || op == Op::minimum);
  const Rational* a = literal(left);
  const Rational* b = literal(right);
  if (op == Op::multiply) {
    if (a != nullptr) return sum({right}, {*a});
    if (b != nullptr) return sum({left}, {*b});
  } else if (op == Op::divide) {
    if (b != nullptr) return *b == 0 ? right : sum({left}, {1 / *b});
  } else if (left == right || (a != nullptr && b != nullptr)) {
    return left == right || (*a > *b) == (op == Op::maximum) ? left : right;
  }
  return add({.op = op, .operands = {left, right}});
}

Id Composer::power(Id base, std::size_t exponent) {
  if (exponent == 0) return constant(1);
  const Id half = power(base, exponent / 2);
  const Id even = combine(Op::multiply, half, half);
  return exponent % 2 == 0 ? even : combine(Op::multiply, even, base);
}

Id Composer::apply(const Function& function, Id operand) {
  if (const Rational* number = literal(operand)) {
    const auto exact = exactly(context_, [&](const BallArithmetic& arithmetic) {
      return std::vector{arithmetic.apply(function, {*number})};
    });
    if (exact) return constant(exact->front());
  }
  return add({.op = Op::function, .operands = {operand}, .function = &function});
}

Id Composer::floor(Id operand) {
  if (const Rational* number = literal(operand)) return constant(floor_of(*number));
  return add({.op = Op::floor, .operands = {operand}});
}

Id Composer::select(Id index, const Ids& options) {
  if (literal(index) != nullptr) {
    const bool valid = is(is_index(index, options.size()), true);
    return options[valid ? literal(index)->get_num().get_ui() : 0];
  }
  if (std::ranges::count(options, options[0]) == std::ssize(options)) return options[0];
  Expression selection{.op = Op::select, .operands = {index}};
  selection.operands.insert(selection.operands.end(), options.begin(), options.end());
  return add(std::move(selection));
}

Id Composer::indicator(Id truth) {
  if (is(truth, true) || is(truth, false)) return constant(is(truth, true) ? 1 : 0);
  return add({.op = Op::indicator, .operands = {truth}});
}

Id Composer::argmax(const Ids& operands) {
  if (std::ranges::all_of(operands, [&](Id id) { return literal(id) != nullptr; })) {
    const auto best = std::ranges::max_element(operands, {}, [&](Id id) { return *literal(id); });
    return constant(best - operands.begin());
  }
  return add({.op = Op::argmax, .operands = operands});
}

Id Composer::last_argmax(const Ids& operands) {
  const Id reversed = argmax({operands.rbegin(), operands.rend()});
  const Id index = subtract(constant(operands.size() - 1), reversed);
  if (literal(index) == nullptr) reversed_[index] = reversed;
  return index;
}

Id Composer::less(Id left, Id right, bool strict) {
  const Rational* limit = literal(strict ? right : left);
  if (limit != nullptr && *limit <= 0 && never_negative_[strict ? left : right])
    return constant_truth(!strict);
  return less_apart(left, right, strict, 10);
}

// A maximum against a constant is taken apart, so that abs(x) <= 1 is two linear constraints.
Id Composer::less_apart(Id left, Id right, bool strict, std::size_t levels) {
  const bool on_left = literal(right) != nullptr;
  const Op op = at(on_left ? left : right).op;
  if (levels > 0 && (op == Op::maximum || op == Op::minimum) &&
      (on_left || literal(left) != nullptr)) {
    Ids parts = at(on_left ? left : right).operands;
    for (Id& part : parts) {
      part = less_apart(on_left ? part : left, on_left ? right : part, strict, levels - 1);
    }
    return (op == Op::maximum) == on_left ? all(parts) : any(parts);
  }
  const Id difference = subtract(left, right);
  if (const Rational* number = literal(difference)) {
    return constant_truth(strict ? *number < 0 : *number <= 0);
  }
  return add({.op = strict ? Op::negative : Op::nonpositive, .operands = {difference}});
}

// Asking whether one index wins needs no case for each of the others.
Id Composer::is_argmax(Id argmax, const Rational& index) {
  const Ids scores = at(argmax).operands;
  if (index.get_den() != 1 || index < 0 || index >= scores.size()) return constant_truth(false);
  const std::size_t winner = index.get_num().get_ui();
  Ids wins;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    wins.push_back(less(scores[i], scores[winner], i < winner));
  }
  return all(wins);
}

Id Composer::equal(Id left, Id right) {
  if (literal(left) != nullptr) std::swap(left, right);
  if (at(left).op == Op::argmax && literal(right) != nullptr) {
    return is_argmax(left, Rational(*literal(right)));
  }
  if (reversed_.contains(left) && literal(right) != nullptr) {
    const Id reversed = reversed_.at(left);
    return is_argmax(reversed, at(reversed).operands.size() - 1 - *literal(right));
  }
  const Id difference = subtract(left, right);
  if (const Rational* number = literal(difference)) return constant_truth(*number == 0);
  return add({.op = Op::zero, .operands = {difference}});
}

Id Composer::is_index(Id number, std::size_t count) {
  if (const Rational* whole = literal(number)) {
    return constant_truth(whole->get_den() == 1 && *whole >= 0 && *whole < count);
  }
  const Expression& pick = at(reversed_.contains(number) ? reversed_.at(number) : number);
  if (pick.op == Op::argmax && pick.operands.size() <= count) return constant_truth(true);
  return add({.op = Op::is_index, .operands = {number}, .index = count});
}

Id Composer::connect(Op op, const Ids& operands) {
  const bool neutral = op == Op::all;
  Ids kept;
  for (const Id operand : operands) {
    if (is(operand, !neutral)) return operand;
    if (!is(operand, neutral) && (kept.empty() || kept.back() != operand)) kept.push_back(operand);
  }
  return kept.size() == 1 ? kept[0] : add({.op = op, .operands = kept});
}

Id Composer::negation(Id operand) {
  if (is(operand, true) || is(operand, false)) return constant_truth(is(operand, false));
  if (at(operand).op == Op::negation) return at(operand).operands[0];
  return add({.op = Op::negation, .operands = {operand}});
}

}  // namespace provenn::systems
