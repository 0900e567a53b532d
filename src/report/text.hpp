#pragma once

#include <string>
#include <string_view>

#include "provenn/text.hpp"

namespace provenn {

/// A verdict as VNN-LIB says it: `unsat` for `holds`, and `sat` for `violated`.
std::string_view answer_name(Verdict verdict);

/// "over the real numbers", or "under float32 inference".
std::string in_arithmetic(const Result& result);

}  // namespace provenn
