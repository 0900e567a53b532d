#pragma once

#include <memory>

#include "systems/method.hpp"

namespace provenn::systems {

/// Decides an unbounded `eventually`. It holds once every run is proved to meet the goal within
/// some number of steps, which doubles. A run that takes longer may close a lasso, and an exact
/// search looks for one as well.
std::unique_ptr<Method> deepen(const Task& task);

}  // namespace provenn::systems
