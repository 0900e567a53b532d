#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/system/system.hpp"

namespace provenn::systems {

/// The slots that can matter to the property, in rising order: what the checks and the property
/// read, what those slots' next values read, and so on.
std::vector<std::size_t> relevant_slots(const System& system, const Property& property);

/// Whether differential equations must be solved to take a step, or to judge the property.
bool needs_integrator(const System& system, const Property& property);

/// In words, something that matters to the property and is not piecewise linear; empty if nothing
/// is. A factor or a divisor may vary if it has finitely many values at each step.
std::string find_curve(const System& system, const Property& property);

}  // namespace provenn::systems
