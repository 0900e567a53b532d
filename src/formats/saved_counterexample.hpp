#pragma once

#include <string_view>
#include <vector>

#include "exact/rational.hpp"
#include "formats/vnnlib.hpp"

namespace provenn {

/// The inputs of the counterexample that `verify` printed, as text or as JSON, in the order of the
/// question's. Throws `Rejection` if the text has none that suits the question.
std::vector<Rational> read_counterexample(std::string_view text, const Question& question);

}  // namespace provenn
