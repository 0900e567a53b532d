#pragma once

#include "search/decide.hpp"

namespace provenn::systems {

/// Decides a query on an unrolled system. Unlike `decide`, it accepts inputs without bounds, such
/// as the first state of an inductive step. If the formula depends on one, a small query goes to
/// exact linear arithmetic, and a large one stays undecided. The work includes setting the search
/// up.
Decision decide_unrolling(Query query, Context& context, Effort effort);

}  // namespace provenn::systems
