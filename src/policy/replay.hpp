#pragma once

#include <vector>

#include "policy/task.hpp"
#include "provenn/result.hpp"

namespace provenn::policy {

/// Checks a run step by step, by plain evaluation of the model and of the network as they were
/// read. Each step of its trace has the variables, and the `action` taken from there if that has a
/// name. Throws `InputError`, with the run, if it ends in a modelling error, and `std::logic_error`
/// if it is no run.
std::vector<Step> replay(const SafetyTask& task, const Run& run, Context& context);

}  // namespace provenn::policy
