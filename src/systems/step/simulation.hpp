#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/system/run_replay.hpp"
#include "systems/method.hpp"

// Runs for people to look at. They are exact while the numbers are short, and then have 256 bits.
// Differential equations are solved in doubles, to about ten digits, with no proof.
namespace provenn::systems {

/// Has steps 0 to `last`, unless it is blocked by a dead end, or has a fault.
Replay random_run(const System& system, std::size_t last, std::uint64_t seed, Context& context);

/// The run with the start state and the choices of a stored one. A choice that the last step lacks
/// is drawn at random. Throws `InputError`, naming `source`, if the system has no such run, and
/// warns if another stored value differs from the run's.
Replay rerun(const System& system, const std::vector<Step>& stored, const std::string& source,
             Context& context);

/// Does the same, and shows the observer each call of a network, also one in the property.
void observe_rerun(const Task& task, const std::vector<Step>& stored,
                   const Evaluator<BallArithmetic>::CallObserver& observer);

}  // namespace provenn::systems
