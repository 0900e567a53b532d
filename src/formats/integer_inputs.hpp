#pragma once

#include <optional>
#include <vector>

#include "formats/vnnlib.hpp"

namespace provenn {

/// Restricts each input that has a range in `integers` to the integers in it. A type of 32 bits or
/// more gives no bound to an input that has none, so that a forgotten bound is reported.
void restrict_to_integers(const std::vector<std::optional<Interval>>& integers, Question& question);

}  // namespace provenn
