#pragma once

#include "model/proof.hpp"
#include "systems/method.hpp"

namespace provenn::systems {

/// Throws `InputError` if it is plain before any search that the task can have no proof.
void require_provable(const Task& task);

/// Proves a property that a method has found to hold once more, in steps that can be checked.
/// Returns why it could not, or else nothing.
std::optional<std::string> write_proof(const Task& task, const Finding& finding, ProofSink& sink);

}  // namespace provenn::systems
