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
/// Lets the question override what the policy's file says of the applicability filter.
void apply_filter(const PolicyQuestion& question, jani::Question& read);

}  // namespace provenn
