#pragma once

#include "exact/interval.hpp"

// Enclosures of the elementary functions. None calls libm's, which promises no accuracy.
// An argument that reaches outside a function's domain gives the whole line.
namespace provenn {

Interval exp(Interval x);
Interval log(Interval x);
Interval sqrt(Interval x);
Interval sin(Interval x);
Interval cos(Interval x);
Interval tan(Interval x);
Interval asin(Interval x);
Interval acos(Interval x);
Interval atan(Interval x);
Interval sinh(Interval x);
Interval cosh(Interval x);
Interval asinh(Interval x);
Interval acosh(Interval x);
Interval atanh(Interval x);
Interval erf(Interval x);
/// log(1 + exp(x)), which does not overflow.
Interval softplus(Interval x);

/// A number within `tanh_error` of tanh(x), in a few nanoseconds.
double tanh_near(double x);
inline constexpr double tanh_error = 4e-14;

}  // namespace provenn
