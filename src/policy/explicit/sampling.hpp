#pragma once

#include <memory>

#include "policy/method.hpp"

namespace provenn::policy {

/// Random walks from sampled start states, many in step with each other. It concludes only if it
/// finds a run that is not safe.
std::unique_ptr<SafetyMethod> sampling(const SafetyTask& task, Context& context);

}  // namespace provenn::policy
