#pragma once

#include "policy/proof/diagram_builder.hpp"

namespace provenn::policy {

/// Writes a set, and the steps by which the checker sees that it has the start states, is closed,
/// and is safe. That must be so, and the network piecewise linear.
void prove_closed(const SafetyTask& task, DiagramBuilder& diagram, ProofSink& proof,
                  Context& context);

}  // namespace provenn::policy
