#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "commands.hpp"
#include "provenn/report.hpp"

namespace provenn {

bool meets_expectation(const Result& result, const Settings& settings);

/// Prints the warnings to stderr, unless `--quiet` is given.
void warn(const std::vector<std::string>& warnings, const Settings& settings);

/// Prints a result: the answer to stdout, and what is for people to stderr. The status says whether
/// it meets `--expect`.
ExitStatus present(const Result& result, const Settings& settings);

/// The options, with Ctrl-C as their interrupt.
Options interruptible(Options options);

/// Takes the time since `start` off the timeout.
void charge_time(Options& options, std::chrono::steady_clock::time_point start);

/// What a command asks, and how its report is drawn.
struct Inquiry {
  Result::Kind kind = Result::Kind::network;
  std::filesystem::path subject{};  ///< The file that the report is named after.
  /// The properties of a system or a policy. Any other question has one, with no name.
  std::vector<std::string> properties{""};
  std::function<Result(const std::string& property, const Options&)> ask{};
  std::function<std::string(const ReportDraft&, const Options&)> draw{};
};

/// Asks about each property in turn, with a progress line, Ctrl-C and a watchdog, prints the
/// results and writes the report. Of several properties, each gets one line. If a question outlasts
/// its limits, the watchdog's result is printed in its place, and the process ends.
ExitStatus ask_and_present(const Inquiry& inquiry, const Settings& settings);

}  // namespace provenn
