#pragma once

#include "base/context.hpp"
#include "formats/vnnlib.hpp"

namespace provenn {

/// Whether it is proved that no input meets the formula of a question that was read with
/// `inputs_alone`. If no such input is found either, a warning says so.
bool has_no_input(const Question& region, Context& context);

}  // namespace provenn
