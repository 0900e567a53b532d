#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "exact/interval.hpp"
#include "model/jani/expression.hpp"

namespace provenn::policy {

/// The place of a number in a `NumberTable`. Two are equal exactly if their numbers are.
using NumberId = std::uint32_t;

/// Keeps each rational once, and remembers what it has computed from them. A model has millions of
/// transitions but few different probabilities and rewards, so exact arithmetic becomes a look-up.
class NumberTable {
 public:
  static constexpr NumberId zero = 0;
  static constexpr NumberId one = 1;

  NumberTable();

  NumberId id_of(const Rational& value);
  NumberId id_of(jani::Integer value);
  /// The value of an expression in a state. The expression must outlive the table.
  NumberId evaluate(const jani::Expression& number, jani::StateView state);

  NumberId sum(NumberId left, NumberId right) {
    return left == zero ? right : right == zero ? left : compute(Operation::sum, left, right);
  }
  NumberId product(NumberId left, NumberId right) {
    return left == one ? right : right == one ? left : compute(Operation::product, left, right);
  }
  /// As in an expression, a quotient by zero is zero.
  NumberId quotient(NumberId left, NumberId right) {
    return right == one ? left : compute(Operation::quotient, left, right);
  }

  std::size_t size() const { return values_.size(); }
  const Rational& operator[](NumberId id) const { return values_[id]; }
  /// The doubles next to the number, or the number itself twice.
  Interval around(NumberId id) const { return enclosures_[id]; }

 private:
  enum class Operation : std::uint8_t { sum, product, quotient };
  struct Hash {
    std::size_t operator()(const Rational& value) const;
  };
  struct Computed {
    NumberId left = -1;
    NumberId right = 0;
    NumberId result = 0;
    Operation operation = Operation::sum;
  };

  NumberId compute(Operation operation, NumberId left, NumberId right);

  std::deque<Rational> values_;
  std::vector<Interval> enclosures_;
  std::unordered_map<Rational, NumberId, Hash> ids_;
  std::unordered_map<jani::Integer, NumberId> integers_;
  std::unordered_map<const jani::Expression::Node*, NumberId> fractions_;
  std::vector<Computed> computed_;  // A cache, in which a new entry takes the place of an old one.
};

/// An exact value, which may be infinite.
struct Extended {
  Rational finite{};
  int infinite = 0;  ///< The sign of an infinite value, and else 0.

  bool operator==(const Extended&) const = default;
};

/// The sign of `left - right`, where an infinite value equals itself.
int sign_of_difference(const Extended& left, const Extended& right);
Interval enclosure_of(const Extended& value);

/// A number of the table as an `Interval` or as an `Extended`.
template <typename Value>
Value value_of(const NumberTable& numbers, NumberId id) {
  if constexpr (std::is_same_v<Value, Interval>) {
    return numbers.around(id);
  } else {
    return {numbers[id]};
  }
}

}  // namespace provenn::policy
