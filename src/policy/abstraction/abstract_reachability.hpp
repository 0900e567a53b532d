#pragma once

#include <vector>

#include "policy/abstraction/abstraction.hpp"

namespace provenn::policy {

/// Builds all of the abstraction that is reachable, breadth first, and tests every transition.
std::vector<AbstractState*> explore_fully(Abstraction& abstraction, Patience patience,
                                          Context& context);

/// Counts the sizes of an abstraction that was explored fully, and says what it shows. An abstract
/// path to an ending shows something only if a run can follow it.
Conclusion conclude_from(Abstraction& abstraction, const std::vector<AbstractState*>& reached,
                         Context& context);

/// Whether some of those abstract states may meet a modelling error.
bool may_fault(const Abstraction& abstraction, const std::vector<AbstractState*>& reached);

}  // namespace provenn::policy
