#pragma once

#include <string_view>

#include "exact/interval.hpp"

namespace provenn {

/// A smooth function of one variable: all that evaluation, attacks and relaxations need of it.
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
};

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
