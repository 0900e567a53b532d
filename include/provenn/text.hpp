#pragma once

#include <string>
#include <string_view>

#include "provenn/result.hpp"

// Results in words, and back from JSON.
namespace provenn {

/// `holds`, `violated`, `unknown` or `timed-out`.
std::string_view verdict_name(Verdict verdict);

/// One plain sentence on what the result means.
std::string explain(const Result& result);
/// What a vacuous result lacks, such as "no input meets the constraints on inputs".
std::string_view why_vacuous(const Result& result);
/// A sentence for each of a system's networks, on whether it remembers earlier steps.
std::string explain_memory(const Result& result);

/// Reads back what `to_json` wrote. The JSON of a policy's result looks like a system's, and comes
/// back as that kind. Throws `InputError` for any other text.
Result result_from_json(const std::string& text);

}  // namespace provenn
