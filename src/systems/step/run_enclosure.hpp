#pragma once

#include "systems/method.hpp"

namespace provenn::systems {

/// The replay of a run that has differential equations. Balls would need ever more digits of the
/// integrator, since their radii grow at every step. So it follows the run as a set with one
/// member, whose errors are affine and grow only as the loop itself makes them.
///
/// Where the enclosure leaves a comparison open it takes each case, and it has an ending only if
/// all the ways agree on it.
Replay enclose_run(const Task& task, const Run& run);

}  // namespace provenn::systems
