#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/report_file.hpp"

namespace provenn {

bool meets_expectation(const Result& result, const Settings& settings);

/// Prints a result: the answer to stdout, and what is for people to stderr. Returns whether it
/// meets `--expect`.
ExitStatus present(const Result& result, const Settings& settings);

/// Asks one question, with a progress line, Ctrl-C and the watchdog, and presents its result,
/// which also goes to the report.
ExitStatus ask_and_present(Result::Kind kind, const Settings& settings, ReportFile& report,
                           const std::function<Result(const Options&)>& ask);

/// The same for each property of a system or a policy in turn. Of several, each gets one line.
ExitStatus ask_about_each(Result::Kind kind, const Settings& settings, ReportFile& report,
                          const std::vector<std::string>& properties,
                          const std::function<Result(const std::string&, const Options&)>& ask);

}  // namespace provenn
