#pragma once

#include <string>
#include <string_view>

#include "provenn/result.hpp"

namespace provenn {

/// `holds`, `violated`, `unknown` or `timed-out`.
std::string_view verdict_name(Verdict verdict);

/// The same as VNN-LIB says it: `unsat` for `holds`, and `sat` for `violated`.
std::string_view answer_name(Verdict verdict);

/// One plain sentence on what the result means.
std::string explain(const Result& result);

/// "over the real numbers", or "under float32 inference".
std::string in_arithmetic(const Result& result);
/// What a vacuous result lacks.
std::string_view why_vacuous(const Result& result);
/// A sentence for each of a system's networks, on whether it remembers.
std::string explain_memory(const Result& result);

}  // namespace provenn
