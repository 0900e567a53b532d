#pragma once

#include <optional>
#include <vector>

#include "base/context.hpp"
#include "model/formula.hpp"

namespace provenn {

/// A point at which the formula holds, or nothing if there is none. The formula's values index
/// `start`, where the search begins. Exact, complete, and exponential at worst. Its work is
/// added to `work`, if that is given.
std::optional<std::vector<Rational>> satisfy(const Formula& formula,
                                             const std::vector<Rational>& start, Context& context,
                                             double* work = nullptr);

}  // namespace provenn
