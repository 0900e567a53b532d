#pragma once

#include <memory>

#include "policy/enhancements.hpp"
#include "policy/method.hpp"

namespace provenn::policy {

/// Proves a task by a closed union of boxes (box_closure.hpp), with branch and bound on the start
/// states. Where the boxes from some starts reach an ending and no run is found that does, each
/// half of those starts is tried by itself. What is closed stays, and spares the later searches
/// their way through it. The conclusion is undecided if the boxes from a single state reach an
/// ending.
std::unique_ptr<SafetyMethod> box_search(const SafetyTask& task, const Enhancements& enhancements,
                                         Context& context);

}  // namespace provenn::policy
