#pragma once

#include <optional>
#include <vector>

#include "formats/vnnlib.hpp"

namespace provenn {

/// Restricts each input that has a range in `integers` to the integers in it. A type of 32 bits or
/// more gives no bound to an input that has none, so that a forgotten bound is reported. A question
/// `around_point` gets its bounds later, so there every type counts.
void restrict_to_integers(const std::vector<std::optional<Interval>>& integers, bool around_point,
                          Question& question);

}  // namespace provenn
