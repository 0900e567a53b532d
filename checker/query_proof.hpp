#pragma once

#include "base/context.hpp"
#include "formats/proof_file.hpp"
#include "model/formula.hpp"
#include "model/graph.hpp"

namespace provenn::checker {

/// Checks that a record proves that no input makes the formula true of the graph's values. Throws
/// `Rejection`, with the record and the step, if it does not.
void check_query(const Graph& graph, const Formula& formula, Proof& proof, RecordId record,
                 Context& context);

}  // namespace provenn::checker
