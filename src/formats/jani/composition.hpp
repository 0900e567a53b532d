#pragma once

#include "formats/jani/declarations.hpp"

namespace provenn::jani {

/// Reads the automata's edges, and gives the model an operator for each silent edge and for each
/// combination of edges that a sync vector allows.
void compose(const Json& system, Declarations& declarations, Model& model, Context& context);

}  // namespace provenn::jani
