#pragma once

#include <string>

#include "formats/system/progression.hpp"

namespace provenn::systems {

/// Makes a plain property of an `always` or an `eventually` whose operand has temporal operators of
/// its own. It adds a few slots, the *monitor*, which remember what a run still owes. The property
/// is decided as soon as the steps so far decide it, in Kleene's logic of three values.
/// Throws `Unplaced` if the monitor would be too large.
Property monitor(const std::string& name, const Temporal& outermost, Draft& draft,
                 Progression& progression);

}  // namespace provenn::systems
