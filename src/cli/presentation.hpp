#pragma once

#include <functional>

#include "cli/commands.hpp"

namespace provenn {

bool meets_expectation(const Result& result, const Settings& settings);

/// Prints a result: the answer to stdout, and what is for people to stderr. Returns whether it
/// meets `--expect`.
ExitStatus present(const Result& result, const Settings& settings);

/// Asks one question, with a progress line, Ctrl-C and the watchdog, and presents its result.
ExitStatus ask_and_present(Result::Kind kind, const Settings& settings,
                           const std::function<Result(const Options&)>& ask);

}  // namespace provenn
