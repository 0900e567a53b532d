#pragma once

#include <string>

#include "base/context.hpp"
#include "model/system/system.hpp"
#include "report/html/chapter.hpp"

namespace provenn::html {

/// Adds the property in words, and each variable's envelope, band and sampled runs. `text` is what
/// the system was read from.
void describe_system(systems::System system, const systems::Property& property,
                     const std::string& text, Chapter& chapter, Context& context);

}  // namespace provenn::html
