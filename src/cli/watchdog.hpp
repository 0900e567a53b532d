#pragma once

#include <functional>

#include "cli/commands.hpp"

namespace provenn {

/// Asks a question and delivers its result, once. The engine polls its limits, but a call into
/// another library cannot: if `ask` outlasts a limit, another thread delivers `timed-out` or
/// `unknown` in its place, and ends the process with the status that `deliver` returns. Then
/// `wind_up`, if there is one, has the last word on that status.
ExitStatus ask_with_watchdog(Options options, const std::function<Result(const Options&)>& ask,
                             const std::function<ExitStatus(const Result&)>& deliver,
                             const std::function<ExitStatus(ExitStatus)>& wind_up = {});

}  // namespace provenn
