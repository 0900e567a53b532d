#pragma once

#include "formats/jani/declarations.hpp"

namespace provenn::jani {

/// Reads PlaJA's `PA` expression, and the files that it names.
Safety read_safety(const Json& expression, Declarations& declarations, Model& model,
                   JsonFiles& files, Context& context);

/// Reads a JANI property that asks for a probability of reachability, or compares one.
Reachability read_reachability(const Json& expression, Declarations& declarations, Model& model,
                               Context& context);

}  // namespace provenn::jani
