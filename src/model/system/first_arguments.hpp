#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "model/system/system.hpp"

namespace provenn::systems {

/// For each network, a box around its arguments. The box is empty if the network is never called.
using Arguments = std::vector<std::vector<Interval>>;

/// Encloses the arguments at each of the first steps, by intervals. The outputs of the `unknown`
/// networks are taken to be any numbers.
std::vector<Arguments> first_arguments(const System& system, const std::set<std::size_t>& unknown,
                                       std::size_t steps);

}  // namespace provenn::systems
