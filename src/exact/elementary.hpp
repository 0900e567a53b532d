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

}  // namespace provenn
