#include "model/jani/expression.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "exact/interval.hpp"

namespace provenn::jani {
namespace {

using Node = Expression::Node;

constexpr double largest_slot = 0x1p31;
// Sums of two linear expressions, and their distances from `unbounded`, still fit 64 bits.
constexpr double largest_linear = 0x1p60;

double magnitude_of(const Node& node) {
  const auto operand = [&](std::size_t i) { return node.operands[i]->magnitude; };
  double magnitude = 0;
  switch (node.kind) {
    case Kind::linear:
      for (const Summand& summand : node.sum) {
        magnitude += largest_slot * std::abs(static_cast<double>(summand.factor));
      }
      return magnitude + std::abs(static_cast<double>(node.offset));
    case Kind::fraction:
      return round_up(abs(*node.fraction));
    case Kind::add:
      return operand(0) + operand(1);
    case Kind::multiply:
      return operand(0) * operand(1);
    case Kind::divide:
      return node.operands[1]->integral ? operand(0) : infinity;
    case Kind::floor:
      return operand(0) + 1;
    case Kind::minimum:
    case Kind::if_then_else:
    case Kind::select:
      for (const Expression& each : node.operands) magnitude = std::max(magnitude, each->magnitude);
      return magnitude;
    case PROVENN_CONDITION_KINDS:
      break;
  }
  return 1;
}

// The length of a product or a fractional sum is that of both its operands together.
double bits_of(const Node& node) {
  if (node.fits_word) return std::ilogb(node.magnitude + 1) + 1;
  if (node.kind == Kind::fraction) {
    return static_cast<double>(mpz_sizeinbase(node.fraction->get_num_mpz_t(), 2) +
                               mpz_sizeinbase(node.fraction->get_den_mpz_t(), 2));
  }
  double longest = 0;
  double total = 0;
  for (const Expression& operand : node.operands) {
    longest = std::max(longest, operand->bits);
    total += operand->bits;
  }
  if (node.kind == Kind::add) return 1 + (node.integral ? longest : total);
  return node.kind == Kind::multiply || node.kind == Kind::divide ? total : longest;
}

// Rationals allocate, and reducing one takes time that is about quadratic in its length.
double cost_of(const Node& node) {
  const double words = node.bits / 64;
  double cost = node.fits_word ? 1 + static_cast<double>(node.sum.size()) / 8
                               : 4 + words + words * words / 64;
  for (const Expression& operand : node.operands) cost += operand->cost;
  return cost;
}

void summarise(Node& node) {
  const auto mix = [&](auto value) {
    node.hash = (node.hash ^ static_cast<std::size_t>(value)) * 0x9e3779b97f4a7c15 + 1;
  };
  mix(node.kind);
  mix(node.offset);
  mix(node.range.lower);
  mix(node.range.upper);
  for (const auto& [slot, factor] : node.sum) mix(factor * 65537 + slot);
  for (const Expression& operand : node.operands) {
    mix(operand->hash);
    node.size += operand->size;
    node.depth = std::max(node.depth, operand->depth + 1);
    node.partial |= operand->partial;
    node.integral &= operand->integral;
    node.fits_word &= operand->fits_word;
  }
  node.magnitude = magnitude_of(node);
  node.is_condition = false;
  switch (node.kind) {
    case Kind::linear:
    case Kind::add:
    case Kind::multiply:
    case Kind::minimum:
    case Kind::if_then_else:
      break;
    case Kind::fraction:
      node.integral = node.fraction->get_den() == 1;
      node.fits_word = false;
      break;
    case Kind::divide:
      node.integral = node.fits_word = false;
      node.partial = true;
      break;
    case Kind::floor: {
      const Expression& inner = node.operands[0];
      node.integral = true;
      node.fits_word = inner->kind == Kind::divide && inner[0]->fits_word && inner[1]->fits_word;
      break;
    }
    case Kind::select:
      node.partial = true;
      break;
    case PROVENN_CONDITION_KINDS:
      node.is_condition = node.integral = node.fits_word = true;
  }
  node.fits_word &= node.magnitude <= 2 * largest_linear;
  node.bits = bits_of(node);
  node.cost = cost_of(node);
}

Expression compound(Kind kind, Expressions operands) {
  return Expression({.kind = kind, .operands = std::move(operands)});
}

bool is_linear(const Expression& expression) { return expression->kind == Kind::linear; }
bool is_word(const Expression& expression) {
  return is_linear(expression) && expression->sum.empty();
}
bool is_constant(const Expression& expression) {
  return is_word(expression) || expression->kind == Kind::fraction;
}

Expression add_linear(const Expression& left, const Expression& right) {
  std::vector<Summand> sum;
  auto next = right->sum.begin();
  for (Summand summand : left->sum) {
    while (next != right->sum.end() && next->slot < summand.slot) sum.push_back(*next++);
    if (next != right->sum.end() && next->slot == summand.slot) summand.factor += next++->factor;
    if (summand.factor != 0) sum.push_back(summand);
  }
  sum.insert(sum.end(), next, right->sum.end());
  return Expression(
      {.kind = Kind::linear, .sum = std::move(sum), .offset = left->offset + right->offset});
}

Expression constrain(std::vector<Summand> sum, Range range) {
  if (sum.empty() || range.empty()) return truth(range.contains(0));
  Integer divisor = 0;
  for (const Summand& summand : sum) divisor = std::gcd(divisor, summand.factor);
  if (range.lower != -unbounded) range.lower = divide_up(range.lower, divisor);
  if (range.upper != unbounded) range.upper = divide_down(range.upper, divisor);
  if (range.empty() || range == Range{}) return truth(!range.empty());
  if (sum.front().factor < 0) {
    divisor = -divisor;
    range = {-range.upper, -range.lower};
  }
  for (Summand& summand : sum) summand.factor /= divisor;
  return Expression({.kind = Kind::constraint, .sum = std::move(sum), .range = range});
}

// Compares `left - right` with zero.
Expression compare(Kind kind, const Expression& left, const Expression& right) {
  for (const bool on_left : {true, false}) {
    const Expression& choice = on_left ? left : right;
    if (choice->kind != Kind::if_then_else || !is_constant(on_left ? right : left)) continue;
    if (!is_constant(choice[1]) || !is_constant(choice[2])) continue;
    const auto branch = [&](std::size_t i) {
      return on_left ? compare(kind, choice[i], right) : compare(kind, left, choice[i]);
    };
    return if_then_else(choice[0], branch(1), branch(2));
  }
  const Expression difference = left - right;
  if (is_linear(difference)) {
    return within(difference,
                  {kind == Kind::zero ? 0 : -unbounded, kind == Kind::negative ? -1 : 0});
  }
  if (difference->kind == Kind::fraction) {
    return truth(kind != Kind::zero && *difference->fraction < 0);
  }
  return compound(kind, {difference});
}

Expression join(Kind kind, Expressions conditions) {
  Expressions operands;
  operands.reserve(conditions.size());
  for (Expression& condition : conditions) {
    if (condition->kind == kind) {
      operands.insert(operands.end(), condition->operands.begin(), condition->operands.end());
    } else if (condition.is_true() || condition.is_false()) {
      return condition;
    } else {
      operands.push_back(std::move(condition));
    }
  }
  if (operands.empty()) return truth(kind == Kind::all);
  return operands.size() == 1 ? operands.front() : compound(kind, std::move(operands));
}

}  // namespace

Expression::Expression() : Expression(truth(true)) {}

Expression::Expression(Node node) {
  summarise(node);
  node_ = std::make_shared<const Node>(std::move(node));
}

bool Expression::operator==(const Expression& other) const {
  const Node& a = *node_;
  const Node& b = *other.node_;
  return is(other) ||
         (a.hash == b.hash && a.kind == b.kind && a.sum == b.sum && a.offset == b.offset &&
          a.range == b.range && a.fraction == b.fraction && a.operands == b.operands);
}

std::optional<Rational> Expression::constant() const {
  return is_word(*this) ? Rational(node_->offset) : node_->fraction;
}

Expression number(Integer value) { return Expression({.kind = Kind::linear, .offset = value}); }

Expression number(const Rational& value) {
  if (value.get_den() == 1 && abs(value) <= largest_linear) return number(value.get_num().get_si());
  return Expression({.kind = Kind::fraction, .fraction = value});
}

Expression variable(Slot slot) { return Expression({.kind = Kind::linear, .sum = {{slot, 1}}}); }

Expression operator+(const Expression& left, const Expression& right) {
  if (is_linear(left) && is_linear(right) && left->magnitude + right->magnitude <= largest_linear) {
    return add_linear(left, right);
  }
  if (is_constant(left) && is_constant(right)) return number(*left.constant() + *right.constant());
  if (left->magnitude == 0 && is_word(left)) return right;
  if (right->magnitude == 0 && is_word(right)) return left;
  return compound(Kind::add, {left, right});
}

Expression operator-(const Expression& operand) { return number(-1) * operand; }
Expression operator-(const Expression& left, const Expression& right) { return left + -right; }

Expression operator*(const Expression& left, const Expression& right) {
  if (is_constant(right) && !is_constant(left)) return right * left;
  if (is_word(left) && left->offset == 1) return right;
  if (is_word(left) && is_linear(right) && left->magnitude * right->magnitude <= largest_linear) {
    std::vector<Summand> sum = left->offset == 0 ? std::vector<Summand>{} : right->sum;
    for (Summand& summand : sum) summand.factor *= left->offset;
    return Expression(
        {.kind = Kind::linear, .sum = std::move(sum), .offset = left->offset * right->offset});
  }
  if (is_constant(right)) return number(*left.constant() * *right.constant());
  if (is_constant(left) && right->kind == Kind::multiply && is_constant(right[0])) {
    return (left * right[0]) * right[1];
  }
  return compound(Kind::multiply, {left, right});
}

Expression operator/(const Expression& left, const Expression& right) {
  if (is_constant(left) && is_constant(right) && *right.constant() != 0) {
    return number(*left.constant() / *right.constant());
  }
  return compound(Kind::divide, {left, right});
}

Rational floor(const Rational& value) {
  mpz_class whole;
  mpz_fdiv_q(whole.get_mpz_t(), value.get_num_mpz_t(), value.get_den_mpz_t());
  return whole;
}

Expression floor(const Expression& operand) {
  if (operand->integral) return operand;
  if (is_constant(operand)) return number(floor(*operand.constant()));
  return compound(Kind::floor, {operand});
}

Expression minimum(const Expression& left, const Expression& right) {
  if (is_constant(left) && is_constant(right)) {
    return *left.constant() <= *right.constant() ? left : right;
  }
  return compound(Kind::minimum, {left, right});
}

Expression if_then_else(const Expression& condition, const Expression& yes, const Expression& no) {
  if (condition.is_true() || yes == no) return yes;
  if (condition.is_false()) return no;
  if (yes.is_condition()) return any({all({condition, yes}), all({!condition, no})});
  return compound(Kind::if_then_else, {condition, yes, no});
}

Expression select(const Expression& index, Expressions cells) {
  if (is_word(index) && index->offset >= 0 && index->offset < std::ssize(cells)) {
    return cells[index->offset];
  }
  const bool of_conditions = cells.front().is_condition();
  for (Expression& cell : cells) cell = as_number(cell);
  cells.insert(cells.begin(), index);
  const Expression selected = compound(Kind::select, std::move(cells));
  return of_conditions ? at_most(number(1), selected) : selected;
}

Expression truth(bool value) {
  // One pair for each thread, so that threads do not contend for the counts of references.
  thread_local const Expression yes({.kind = Kind::all});
  thread_local const Expression no({.kind = Kind::any});
  return value ? yes : no;
}

Expression within(const Expression& value, Range range) {
  if (is_linear(value)) {
    // No linear expression reaches an end that is further out than this.
    const auto far = static_cast<Integer>(2 * largest_linear);
    if (range.lower > far || range.upper < -far) return truth(false);
    return constrain(value->sum, {range.lower < -far ? -unbounded : range.lower - value->offset,
                                  range.upper > far ? unbounded : range.upper - value->offset});
  }
  const auto end = [](Integer limit) { return number(Rational(limit)); };
  if (range.is_point()) return equal(value, end(range.lower));
  return all({range.lower == -unbounded ? truth(true) : at_most(end(range.lower), value),
              range.upper == unbounded ? truth(true) : at_most(value, end(range.upper))});
}

Expression less(const Expression& left, const Expression& right) {
  return compare(Kind::negative, left, right);
}

Expression at_most(const Expression& left, const Expression& right) {
  return compare(Kind::not_positive, left, right);
}

Expression equal(const Expression& left, const Expression& right) {
  return left.is_condition() ? if_then_else(left, right, !right) : compare(Kind::zero, left, right);
}

Expression all(Expressions conditions) { return join(Kind::all, std::move(conditions)); }
Expression any(Expressions conditions) { return join(Kind::any, std::move(conditions)); }

Expression operator!(const Expression& condition) {
  switch (condition->kind) {
    case Kind::constraint: {
      const auto [lower, upper] = condition->range;
      Expressions sides;
      if (lower != -unbounded) sides.push_back(constrain(condition->sum, {.upper = lower - 1}));
      if (upper != unbounded) sides.push_back(constrain(condition->sum, {.lower = upper + 1}));
      return any(std::move(sides));
    }
    case Kind::negative:
      return at_most(number(0), condition[0]);
    case Kind::not_positive:
      return less(number(0), condition[0]);
    case Kind::zero:
      return any({less(condition[0], number(0)), less(number(0), condition[0])});
    case Kind::all:
    case Kind::any: {
      Expressions negated;
      for (const Expression& operand : condition->operands) negated.push_back(!operand);
      return join(condition->kind == Kind::all ? Kind::any : Kind::all, std::move(negated));
    }
    case PROVENN_NUMBER_KINDS:
      break;
  }
  throw std::logic_error("a number stands for a condition");
}

Expression as_number(const Expression& expression) {
  return expression.is_condition() ? if_then_else(expression, number(1), number(0)) : expression;
}

std::span<const Expression> conjuncts(const Expression& condition) {
  if (condition->kind == Kind::all) return condition->operands;
  return {&condition, 1};
}

}  // namespace provenn::jani
