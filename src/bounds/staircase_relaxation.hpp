#pragma once

#include "bounds/relaxation.hpp"

// `relax` and `least_difference` for a staircase. They also hold for an argument in the gap between
// an end of its bounds and the next double, if it has that end's level. So bounds that end on the
// double beside a jump stand for an open end at the jump, which is how `cut_at_jump` leaves them.
namespace provenn {

/// The lines are edges of the convex hull of the stairs.
Lines relax_stairs(const Function& staircase, Interval bounds, double share);

double least_stairs_difference(const Function& staircase, double factor, double slope,
                               Interval bounds);

}  // namespace provenn
