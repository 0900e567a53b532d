#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "model/system/system.hpp"

namespace provenn::systems {

/// Ranges that hold the arguments of each network, none if it is never called.
using Arguments = std::vector<std::vector<Interval>>;

/// Those of each of the first steps. The outputs of the `unknown` networks are taken to be any
/// numbers.
std::vector<Arguments> first_arguments(const System& system, const std::set<std::size_t>& unknown,
                                       std::size_t steps);

}  // namespace provenn::systems
