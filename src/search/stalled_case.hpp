#pragma once

#include "search/phase_search.hpp"
#include "search/search.hpp"

namespace provenn {

/// Decides a part on which the LP has stalled, because its solution breaks no unit and yet is no
/// counterexample. If that solution has fractions where the inputs are discrete, this branches on
/// them, as in integer programming. If it is outside a ball, this adds more planes. What only
/// rounding keeps open is decided exactly. Returns whether the part is safe. If it stays open, the
/// search gives up.
bool decide_stalled_case(Search& search, const PhaseCase& part);

}  // namespace provenn
