#pragma once

#include <vector>

#include "policy/probability/reduction.hpp"

namespace provenn::policy {

/// Encloses the solution, to about ten digits. It iterates from below and from above with outward
/// rounding (Haddad and Monmege 2014), one component after another. Where that is slow, it takes
/// turns with an exact solve.
std::vector<Interval> enclose_values(const Equations& equations, Context& context);

}  // namespace provenn::policy
