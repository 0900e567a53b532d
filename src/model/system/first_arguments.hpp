#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "model/system/system.hpp"

namespace provenn::systems {

/// For each network, ranges that hold its arguments at step 0; none if it is never called. The
/// outputs of the `unknown` networks are taken to be any numbers.
std::vector<std::vector<Interval>> first_arguments(const System& system,
                                                   const std::set<std::size_t>& unknown);

}  // namespace provenn::systems
