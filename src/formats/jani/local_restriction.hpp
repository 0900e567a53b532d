#pragma once

#include "formats/jani/json.hpp"
#include "model/jani/model.hpp"

namespace provenn::jani {

/// JANI says that an automaton's `restrict-initial` has no effect on the initial values of global
/// variables. It can therefore be joined to the model's initial condition only if it leaves the
/// local variables some value for each initial value of the global ones. Otherwise the file has no
/// meaning, and this throws at `place`.
///
/// `global` is the initial condition on the first `global_slots` slots, and `local` is that of the
/// automaton.
void require_local_effect(const Expression& local, const Expression& global, Slot global_slots,
                          const Model& model, const Json& place, Context& context);

}  // namespace provenn::jani
