#pragma once

#include <cstddef>

#include "policy/task.hpp"

namespace provenn::policy {

/// Bounded model checking: Z3 looks for a run of 0, 1, 2, ... steps that is not safe, with a copy
/// of the network for each step. The task holds once no run that long avoids repeating a state.
Conclusion bounded_model_checking(const SafetyTask& task, std::size_t most_steps,
                                  bool fix_activations, Context& context);

}  // namespace provenn::policy
