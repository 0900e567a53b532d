#pragma once

#include <optional>
#include <string_view>

#include "exact/interval.hpp"

namespace provenn {

/// What a function has besides if it is constant between jumps. Such a function never falls, and
/// its `value` is exact. Its `slope` is a surrogate for attacks, and its derivatives are enclosed
/// by the whole line on any range with a jump.
struct Staircase {
  /// Nothing where the function is undefined.
  std::optional<Rational> (*exact)(const Rational&);
  /// The least jump that is not below the argument, or infinity. Every jump is a double, and the
  /// jumps lie symmetrically about zero.
  double (*next_jump)(double);
};

/// A function of one variable, which is smooth or a staircase: all that evaluation, attacks and
/// relaxations need of it.
struct Function {
  std::string_view name;

  /// Approximations, for heuristics and floating-point replay.
  double (*value)(double);
  double (*slope)(double);
  /// The first point above the argument at which the curvature changes sign, or infinity. It only
  /// guides relaxations.
  double (*next_inflection)(double);

  /// Enclosures of the function and its two derivatives; the whole line outside the domain.
  Interval (*enclose)(Interval);
  Interval (*enclose_slope)(Interval);
  Interval (*enclose_curvature)(Interval);

  const Staircase* staircase = nullptr;  ///< Null for a smooth function.
};

/// A null function stands for a ReLU in many places, and is no staircase.
inline bool is_staircase(const Function* function) {
  return function != nullptr && function->staircase != nullptr;
}

namespace functions {
extern const Function atan;
extern const Function cos;
extern const Function exp;
extern const Function log;
extern const Function reciprocal;
extern const Function sigmoid;
extern const Function sin;
extern const Function sqrt;
extern const Function square;
extern const Function tanh;
}  // namespace functions

}  // namespace provenn
