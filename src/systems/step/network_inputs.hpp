#pragma once

#include <vector>

#include "systems/method.hpp"

// What a system gives to its networks, for whoever compares a network with the model that it was
// exported from. Each value is named after a `network` line, and has the arguments of one call.
namespace provenn::systems {

/// Some of the calls in the property's window: those of random runs, and the ends and middles of
/// the ranges that intervals give.
std::vector<NamedValue> inputs_in_window(const Task& task);

/// Some of the calls in this run.
std::vector<NamedValue> inputs_in_run(const Task& task, const std::vector<Step>& run);

}  // namespace provenn::systems
