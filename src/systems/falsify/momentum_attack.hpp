#pragma once

#include <memory>

#include "systems/method.hpp"

namespace provenn::systems {

/// Long descents with momentum (Dong et al. 2018) on the choices of a long run, for failures that
/// need many of them to be just right. It is for `always[a..b]` and `at[k]`.
std::unique_ptr<Method> momentum_attack(const Task& task);

}  // namespace provenn::systems
