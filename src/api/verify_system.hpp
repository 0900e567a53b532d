#pragma once

#include "base/context.hpp"
#include "model/system/system.hpp"
#include "provenn/system.hpp"

namespace provenn {

/// Reads the file or the text, with its replaced constants and networks.
systems::System load_system(const SystemFile& system, Context& context);

}  // namespace provenn
