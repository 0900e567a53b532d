#pragma once

#include "formats/jani/declarations.hpp"

namespace provenn::jani {

/// Gives each transient variable its meaning in a state: the value that one of the current
/// locations gives it, and else its initial value. As JANI specifies, a state in which several of
/// them give it a value is a modelling error. So is one in which the value is outside its type.
void read_transient_values(Declarations& declarations, Model& model, Context& context);

}  // namespace provenn::jani
