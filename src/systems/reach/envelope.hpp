#pragma once

#include <cstddef>
#include <vector>

#include "base/context.hpp"
#include "exact/interval.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// For each step from 0, a range for each of some expressions.
using Envelope = std::vector<std::vector<Interval>>;

/// Encloses the expressions' values on every run, whatever becomes of any property. True is 1 and
/// false is 0. It ends before `last_step` if no run goes on, if the bounds grow useless, if about
/// `work` multiplications are spent, or if the context stops it.
Envelope enclose_runs(const System& system, const Ids& watched, std::size_t last_step, double work,
                      Context& context);

}  // namespace provenn::systems
