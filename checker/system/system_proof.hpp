#pragma once

#include "base/context.hpp"
#include "formats/proof_file.hpp"
#include "model/system/system.hpp"

namespace provenn::checker {

/// Checks that no run breaks the property or reaches a fault. Throws `Rejection`, with the record
/// and the step, if the proof does not show it.
void check_runs(const systems::System& system, const systems::Property& property, Proof& proof,
                Context& context);

}  // namespace provenn::checker
