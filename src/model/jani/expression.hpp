#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exact/rational.hpp"

namespace provenn::jani {

/// A place in a state: a variable, a cell of an array, or an automaton's location.
using Slot = std::uint32_t;
using State = std::vector<std::int32_t>;
using StateView = std::span<const std::int32_t>;

using Integer = std::int64_t;
/// As an end of a range, this stands for no limit. No linear sum comes near it.
inline constexpr Integer unbounded = Integer{1} << 62;

struct Range {
  Integer lower = -unbounded;
  Integer upper = unbounded;

  bool empty() const { return lower > upper; }
  bool is_point() const { return lower == upper; }
  bool contains(Integer value) const { return lower <= value && value <= upper; }
  bool contains(Range other) const { return lower <= other.lower && other.upper <= upper; }
  bool operator==(const Range&) const = default;
};

struct Summand {
  Slot slot = 0;
  Integer factor = 1;

  bool operator==(const Summand&) const = default;
};

/// A number or a condition over the slots of a state. It never changes, so copies share it. The
/// functions that build one fold constants, gather what is linear, and push negations inward.
///
/// Every expression has a value in every state: x / 0 is 0, and an index outside an array selects
/// the nearest cell. `undefined` (rewrite.hpp) says where that happens, so that it can be reported.
class Expression {
 public:
  enum class Kind : std::uint8_t {
    linear,  ///< `sum` + `offset`
    fraction,
    add,
    multiply,
    divide,
    floor,
    minimum,
    if_then_else,
    select,  ///< The first operand is an index into the others.
    // The rest are conditions.
    constraint,  ///< `sum` is in `range`. Its factors are coprime, and the first is positive.
    negative,
    not_positive,
    zero,
    all,
    any,
  };

  struct Node {
    Kind kind = Kind::all;
    bool is_condition = true;
    bool integral = true;
    bool fits_word = true;  ///< It can be evaluated in 64 bits.
    bool partial = false;   ///< It may be undefined.
    std::uint32_t depth = 1;
    double size = 1;  ///< The nodes of its tree, with shared parts counted each time.
    double magnitude = 0;
    double bits = 0;  ///< A rough bound on the length of its exact value.
    double cost = 0;  ///< The time of one exact evaluation, in comparisons of small integers.
    std::size_t hash = 0;

    std::vector<Summand> sum{};  ///< It is sorted by slot.
    Integer offset = 0;
    Range range{};
    std::optional<Rational> fraction{};
    std::vector<Expression> operands{};
  };

  /// Makes the condition that is always true.
  Expression();
  /// Fills in the node's summary, and simplifies nothing.
  explicit Expression(Node node);

  const Node* operator->() const { return node_.get(); }
  const Expression& operator[](std::size_t operand) const { return node_->operands[operand]; }
  bool is(const Expression& other) const { return node_ == other.node_; }
  bool operator==(const Expression& other) const;

  bool is_condition() const { return node_->is_condition; }
  /// Whether it is a conjunction or a disjunction. Every other condition is a comparison.
  bool is_junction() const { return node_->kind == Kind::all || node_->kind == Kind::any; }
  bool is_true() const { return node_->kind == Kind::all && node_->operands.empty(); }
  bool is_false() const { return node_->kind == Kind::any && node_->operands.empty(); }
  /// Whether it is a constraint on one slot.
  bool is_bound() const { return node_->kind == Kind::constraint && node_->sum.size() == 1; }
  std::optional<Rational> constant() const;

  struct Hash {
    std::size_t operator()(const Expression& expression) const { return expression->hash; }
  };

 private:
  std::shared_ptr<const Node> node_;
};

using Expressions = std::vector<Expression>;
using Kind = Expression::Kind;

// Labels for a switch that handles all the kinds of one type alike: `case PROVENN_NUMBER_KINDS:`.
// clang-format off
#define PROVENN_NUMBER_KINDS \
  Kind::linear: case Kind::fraction: case Kind::add: case Kind::multiply: case Kind::divide: \
  case Kind::floor: case Kind::minimum: case Kind::if_then_else: case Kind::select
#define PROVENN_CONDITION_KINDS \
  Kind::constraint: case Kind::negative: case Kind::not_positive: case Kind::zero: \
  case Kind::all: case Kind::any
// clang-format on

Expression number(Integer value);
Expression number(const Rational& value);
Expression variable(Slot slot);
Expression operator+(const Expression& left, const Expression& right);
Expression operator-(const Expression& operand);
Expression operator-(const Expression& left, const Expression& right);
Expression operator*(const Expression& left, const Expression& right);
Expression operator/(const Expression& left, const Expression& right);
Expression floor(const Expression& operand);
Expression minimum(const Expression& left, const Expression& right);
/// These two choose between numbers, or between conditions.
Expression if_then_else(const Expression& condition, const Expression& yes, const Expression& no);
Expression select(const Expression& index, Expressions cells);

Expression truth(bool value);
Expression within(const Expression& value, Range range);
Expression less(const Expression& left, const Expression& right);
Expression at_most(const Expression& left, const Expression& right);
/// Compares two numbers, or two conditions.
Expression equal(const Expression& left, const Expression& right);
Expression all(Expressions conditions);
Expression any(Expressions conditions);
Expression operator!(const Expression& condition);

/// 1 or 0 for a condition; a number stays as it is.
Expression as_number(const Expression& expression);
/// The operands of a conjunction, or else the condition itself.
std::span<const Expression> conjuncts(const Expression& condition);

/// The quotient, rounded down or up. The divisor must not be zero.
constexpr Integer divide_down(Integer left, Integer right) {
  assert(right != 0);
  return left / right - (left % right != 0 && (left < 0) != (right < 0) ? 1 : 0);
}
constexpr Integer divide_up(Integer left, Integer right) { return -divide_down(-left, right); }
Rational floor(const Rational& value);

}  // namespace provenn::jani
