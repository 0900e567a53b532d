#pragma once

#include <vector>

#include "policy/probability/mdp.hpp"

namespace provenn::policy {

/// Encloses the value of each state, to about ten digits. It iterates from 0 and from 1 with
/// outward rounding (Haddad and Monmege 2014), one component after another. Where that is slow, it
/// takes turns with an exact solve.
std::vector<Interval> enclose_values(const ReducedMdp& reduced, Optimum optimum, Context& context);

}  // namespace provenn::policy
