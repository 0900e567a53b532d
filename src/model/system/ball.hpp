#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "base/context.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// A real number within `radius` of `centre`. Along a run radii grow by a factor at every step, so
/// they start far below what a double can hold.
struct Ball {
  Rational centre;
  long double radius = 0;

  Interval enclosure() const;
};

/// Thrown where a comparison falls inside a ball.
class Undecidable : public std::exception {};

/// Ball arithmetic for an `Evaluator`. A number stays exact until a smooth function is applied or
/// it needs more than `bits` bits; from then on it has that precision.
class BallArithmetic {
 public:
  using Number = Ball;
  /// Gives the number for a choice, from the ends of its range. It may lie outside.
  using Picker = std::function<Rational(const Expression&, const Rational&, const Rational&)>;

  /// Unless `rigorous`, radii only mark what is inexact, comparisons go by the centres, and a
  /// function is 0 outside its domain, where a check keeps its value from being used.
  BallArithmetic(std::size_t bits, bool rigorous, Picker picker, Context& context)
      : bits_(bits), rigorous_(rigorous), picker_(std::move(picker)), context_(context) {}

  static Ball constant(const Expression& expression) { return {expression.numbers[0]}; }
  static Ball whole(std::size_t number) { return {Rational(number)}; }

  template <typename Operands>
  Ball sum(const Expression& expression, const Operands& operand) const {
    Ball total{expression.numbers.back()};
    for (std::size_t i = 0; i < expression.operands.size(); ++i) {
      accumulate(total, expression.numbers[i], operand(i));
    }
    return shorten(std::move(total));
  }
  Ball combine(Op op, const Ball& left, const Ball& right) const;
  Ball apply(const Function& function, const Ball& operand) const;
  Ball floor(const Ball& number) const { return {whole_part(number)}; }
  Ball pick(const Expression& choice, const Ball& lower, const Ball& upper) const;
  std::vector<Ball> call(const Graph& network, const std::vector<Ball>& inputs) const;

  int sign(const Ball& number) const;
  int compare(const Ball& left, const Ball& right) const;
  std::optional<std::size_t> index(const Ball& number, std::size_t count) const;

 private:
  struct OnGraphs;

  static void accumulate(Ball& total, const Rational& weight, const Ball& term);
  Ball shorten(Ball ball) const;
  Ball extreme(bool greatest, const Ball& left, const Ball& right) const;
  Rational whole_part(const Ball& number) const;

  std::size_t bits_;
  bool rigorous_;
  Picker picker_;
  Context& context_;
};

/// What the arithmetic makes of constants, unless that is irrational, long or undefined.
std::optional<std::vector<Rational>> exactly(
    Context& context, const std::function<std::vector<Ball>(const BallArithmetic&)>& compute);

/// The value of an expression that reads no state and no pick. Throws `Undecidable` if it has none.
Ball constant_value(const System& system, Id id, Context& context);

Rational floor_of(const Rational& number);
inline Rational ceiling_of(const Rational& number) { return -floor_of(-number); }
/// The bits of the numerator and the denominator together.
std::size_t bits_of(const Rational& number);

}  // namespace provenn::systems
