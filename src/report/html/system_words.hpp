#pragma once

#include <string>

#include "base/context.hpp"
#include "model/system/system.hpp"
#include "report/html/markup.hpp"

namespace provenn::html {

/// When the property's condition counts, as in "at every step from 2 to 5". It must not be nested.
Html window_in_words(const systems::Property& property);

/// The property, what a run may choose, and the `text` that the system was read from.
Html system_in_words(const systems::System& system, const systems::Property& property,
                     const std::string& text, Context& context);

}  // namespace provenn::html
