#pragma once

#include <algorithm>
#include <cmath>

#include "model/special_functions.hpp"

// log(exp(a) + exp(b)) = b + softplus(a - b), which is a maximum with its corner rounded off. A
// softmax is made of these, since they never overflow, however large their operands are.
namespace provenn {

/// Beyond this lead, the lesser operand adds less than 1e-17 to the result.
inline constexpr double decisive_lead = 40;

/// It starts from the greater operand, so a mask such as -1e38 on the other costs no digits.
template <typename Float>
Float log_add(Float a, Float b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}
Interval log_add(Interval a, Interval b);

}  // namespace provenn
