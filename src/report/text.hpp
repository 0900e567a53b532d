#pragma once

#include <string>
#include <string_view>

#include "provenn/text.hpp"

namespace provenn {

/// A verdict as VNN-LIB says it: `unsat` for `holds`, and `sat` for `violated`.
std::string_view answer_name(Verdict verdict);

/// "over the real numbers", or "under float32 inference".
std::string in_arithmetic(const Result& result);
/// What is known of an unsafe run's last chance, in a sentence; empty if none was looked for.
std::string explain_last_chance(const Result& result);

}  // namespace provenn
