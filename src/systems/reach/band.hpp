#pragma once

#include <optional>
#include <vector>

#include "exact/interval.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// Disjoint ranges, in rising order, in one of which the value lies whenever the condition holds.
/// Nothing if none are found. It sees through connectives, `abs`, `min`, `max` and scaling.
std::optional<std::vector<Interval>> band_of(const System& system, Id condition, Id value);

/// Adds a number that is at least 0 where the condition holds, and at most 0 where it does not: the
/// room that a comparison has, the least of those under `and`, and the greatest under `or`. Nothing
/// if the condition is constant, or may have a fault.
std::optional<Id> add_margin(System& system, const Condition& condition);

}  // namespace provenn::systems
