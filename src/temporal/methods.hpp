#pragma once

#include <span>
#include <string_view>

#include "temporal/method.hpp"

namespace provenn::systems {

/// What `--method` may name, with `auto` first.
std::span<const std::string_view> method_names();

/// Decides the property by the context's method. The finding is never open, and has its method's
/// name. Throws `Stopped` at a limit, and `InputError` if the method is not for such a property.
/// Each round of turns is twice as long as the last, and none is longer than `longest_turn`.
Finding verify_property(const Task& task, std::string_view wanted, double longest_turn = infinity);

}  // namespace provenn::systems
