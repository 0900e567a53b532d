#pragma once

#include "systems/polytope/methods.hpp"
#include "systems/proof/run_prover.hpp"
#include "systems/reach/claim.hpp"

// Each of these writes a whole proof, or throws `Unproved`.
namespace provenn::systems {

/// Follows every run to its end. Runs that come to one and the same state go on together.
void prove_by_unrolling(const Task& task, RunProver& prover);

/// Follows the runs of a bounded property for `stride` steps at a time, and goes on from boxes
/// around where they get to. So branches meet again, which unrolling alone would multiply.
void prove_by_hulls(std::size_t stride, RunProver& prover);

/// Follows the runs into the set, and from there back into it. Unless `all_at_once`, a run is
/// followed only until it first gets there.
void prove_by_recurrence(const RecurrenceCertificate& argument, bool all_at_once,
                         RunProver& prover);

/// Follows the runs from each polytope for one step, into those of the next.
void prove_by_layers(const Layers& layers, RunProver& prover);

}  // namespace provenn::systems
