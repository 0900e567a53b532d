#pragma once

#include <memory>

#include "policy/enhancements.hpp"
#include "policy/method.hpp"

namespace provenn::policy {

/// Pushes boxes of states through the rules until their union is closed: abstract interpretation
/// with intervals (Cousot and Cousot 1977), partitioned by what the guards test. A slot stays a
/// range until a guard on the way reads it, so one box stands for all the values of a counter, or
/// of a variable that is written before it is read.
///
/// It does not refine its boxes, so its conclusion is undecided if they reach an ending and no run
/// is found.
std::unique_ptr<SafetyMethod> box_search(const SafetyTask& task, const Enhancements& enhancements,
                                         Context& context);

}  // namespace provenn::policy
