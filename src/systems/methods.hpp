#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "systems/method.hpp"

namespace provenn::systems {

/// What `--method` may name, with `auto` first.
std::span<const std::string_view> method_names();

/// Decides the property by the wanted method. The finding is never open, and has its method's
/// name. Throws `Stopped` at a limit, and `InputError` if the method is not for such a property.
/// Unless it is decided, `starts` gets the most that a method has proved of the start set, also at
/// a limit.
Finding verify_property(const Task& task, std::string_view wanted,
                        std::optional<ProvedStarts>* starts = nullptr);

}  // namespace provenn::systems
