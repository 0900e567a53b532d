#pragma once

#include <cstddef>
#include <map>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "base/context.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// States only the cause of an error: the reader adds the place.
class Unplaced : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Adds expressions to a system. It folds what is constant, and makes equal expressions one.
class Composer {
 public:
  Composer(System& system, Context& context) : system_(system), context_(context) {}

  Id constant(const Rational& number);
  Id constant_truth(bool holds) { return holds ? all({}) : any({}); }
  /// The value of a constant expression, and null for any other.
  const Rational* literal(Id id) const;
  /// Whether the expression is this constant truth value.
  bool is(Id id, bool holds) const;

  Id sum(const Ids& operands, const std::vector<Rational>& weights);
  Id subtract(Id left, Id right) { return sum({left, right}, {1, -1}); }
  Id negate(Id operand) { return sum({operand}, {-1}); }
  /// A product, a quotient, a maximum or a minimum.
  Id combine(Op op, Id left, Id right);
  Id power(Id base, std::size_t exponent);
  Id apply(const Function& function, Id operand);
  Id floor(Id operand);
  Id select(Id index, const Ids& options);
  Id indicator(Id truth);
  Id argmax(const Ids& operands);
  /// The same, but the highest index wins a tie.
  Id last_argmax(const Ids& operands);

  Id less(Id left, Id right, bool strict);
  Id equal(Id left, Id right);
  Id is_index(Id number, std::size_t count);
  Id all(const Ids& operands) { return connect(Op::all, operands); }
  Id any(const Ids& operands) { return connect(Op::any, operands); }
  Id negation(Id operand);

  /// Adds an expression as it is, unless an equal one is there already.
  Id add(Expression expression);

  /// The reference lasts until the next expression is added.
  const Expression& at(Id id) const { return system_.expressions[id]; }

 private:
  using Key = std::tuple<Op, Ids, std::size_t, std::vector<Rational>, std::string_view>;

  bool is_never_negative(const Expression& expression) const;
  Id connect(Op op, const Ids& operands);
  Id is_argmax(Id argmax, const Rational& index);
  Id less_apart(Id left, Id right, bool strict, std::size_t levels);

  System& system_;
  Context& context_;
  std::map<Key, Id> known_;
  /// For each `last_argmax`, the argmax of its operands in reverse.
  std::map<Id, Id> reversed_;
  std::vector<std::size_t> depths_;
  std::vector<bool> never_negative_;
};

}  // namespace provenn::systems
