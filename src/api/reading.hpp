#pragma once

#include <string>

#include "base/context.hpp"
#include "formats/jani/reader.hpp"
#include "model/system/system.hpp"
#include "provenn/policy.hpp"
#include "provenn/system.hpp"

namespace provenn {

/// Reads the file or the text, with its replaced constants and networks.
systems::System load_system(const SystemFile& system, Context& context);

std::string system_text(const SystemFile& system, Context& context);

jani::Sources sources_of(const PolicyQuestion& question);

}  // namespace provenn
