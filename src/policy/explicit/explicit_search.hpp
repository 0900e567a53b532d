#pragma once

#include <memory>

#include "policy/method.hpp"

namespace provenn::policy {

/// Visits every reachable state, on all the context's threads. It takes the start states a wave at
/// a time, and searches breadth first from each wave.
std::unique_ptr<SafetyMethod> explicit_search(const SafetyTask& task, Context& context);

/// A run that is not safe from one of these start states, if that much work finds one.
std::optional<Run> search_from(const SafetyTask& task, std::span<const State> starts, double work,
                               Context& context);

}  // namespace provenn::policy
