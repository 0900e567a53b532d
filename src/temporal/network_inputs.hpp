#pragma once

#include <vector>

#include "temporal/method.hpp"

// What a system gives to its networks, for whoever compares a network with the model that it was
// exported from. Each value is named after a `network` line, and has the arguments of one call.
namespace provenn::systems {

/// Some of the calls in random runs through the property's window.
std::vector<NamedValue> inputs_in_random_runs(const Task& task);

/// Some of the calls in this run.
std::vector<NamedValue> inputs_in_run(const System& system, const std::vector<Step>& run,
                                      Context& context);

}  // namespace provenn::systems
