#include "cli/presentation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/interrupt.hpp"
#include "cli/terminal.hpp"
#include "cli/watchdog.hpp"
#include "report/text.hpp"

namespace provenn {

bool meets_expectation(const Result& result, const Settings& settings) {
  return settings.expect.empty() ||
         (settings.expect == verdict_name(result.verdict) && !result.vacuous);
}

namespace {

ExitStatus comment_on(const Result& result, const Settings& settings, const std::string& meaning) {
  if (!settings.quiet) {
    for (const std::string& warning : result.warnings) tell("warning: " + warning);
    if (settings.verbose) {
      tell("method: " + result.method);
      for (const auto& [name, count] : result.statistics) tell(fmt::format("{}: {}", name, count));
    }
    tell(meaning);
  }
  if (meets_expectation(result, settings)) return ExitStatus::answered;
  tell(fmt::format("expected {}, but the verdict is {}{}", settings.expect,
                   verdict_name(result.verdict),
                   result.vacuous ? fmt::format(", and vacuous: {}", why_vacuous(result)) : ""));
  return ExitStatus::unexpected;
}

ExitStatus present_as_line(const Result& result, const Settings& settings) {
  std::string line = fmt::format("{}: {}", result.property, verdict_name(result.verdict));
  if (result.vacuous) line += ", vacuously";
  if (const auto& bounds = result.probability) {
    line += fmt::format(", probability from {} to {}", bounds->lower, bounds->upper);
  }
  print_answer(settings.json ? to_json(result) : line + '\n');
  return comment_on(result, settings,
                    !result.trace.empty()
                        ? fmt::format("`--property {}` shows the run that breaks it ({:.3f} s).",
                                      result.property, result.seconds)
                        : explain(result));
}

ExitStatus ask_and_deliver(const Settings& settings,
                           const std::function<Result(const Options&)>& ask,
                           const std::function<ExitStatus(Result)>& deliver,
                           const std::function<ExitStatus(ExitStatus)>& wind_up = {}) {
  StatusLine status(!settings.quiet);
  Options options = settings.options;
  options.interrupt = &catch_interrupts();
  options.on_progress = [&](const Progress& progress) {
    status.show(progress.proved, fmt::format("{:.1f}% proved, {} nodes, {:.1f} s",
                                             std::floor(1000 * progress.proved) / 10,
                                             progress.nodes, progress.seconds));
  };
  return ask_with_watchdog(
      options, ask,
      [&](const Result& result) {
        status.clear();
        return deliver(result);
      },
      wind_up);
}

}  // namespace

ExitStatus present(const Result& result, const Settings& settings) {
  print_answer(settings.json ? to_json(result) : to_text(result));
  return comment_on(result, settings, explain(result));
}

// The watchdog's own result knows neither the kind nor the property.
ExitStatus ask_and_present(Result::Kind kind, const Settings& settings, ReportFile& report,
                           const std::function<Result(const Options&)>& ask) {
  return ask_and_deliver(settings, ask, [&](Result result) {
    result.kind = kind;
    const ExitStatus status = present(result, settings);
    report.add(result);
    return status;
  });
}

ExitStatus ask_about_each(Result::Kind kind, const Settings& settings, ReportFile& report,
                          const std::vector<std::string>& properties,
                          const std::function<Result(const std::string&, const Options&)>& ask) {
  if (properties.size() > 1 && !settings.options.proof.empty()) {
    throw InputError("a proof is of one property; name it with --property");
  }
  report.expect(properties);
  ExitStatus status = ExitStatus::answered;
  auto property = properties.begin();
  bool has_told_of_memory = settings.quiet;
  const auto deliver = [&](Result result) {
    result.kind = kind;
    if (result.property.empty()) result.property = *property;
    status =
        std::max(status, (properties.size() > 1 ? present_as_line : present)(result, settings));
    if (!result.remembers.empty() && !std::exchange(has_told_of_memory, true))
      tell(explain_memory(result));
    report.add(result);
    return status;
  };
  const auto give_up_the_rest = [&](ExitStatus /*of_this*/) {
    while (++property != properties.end()) {
      deliver(
          {.method = settings.options.method,
           .reason =
               "it was not tried, since an earlier property could not be stopped at its limit"});
    }
    return status;
  };
  for (; property != properties.end(); ++property) {
    ask_and_deliver(
        settings, [&](const Options& options) { return ask(*property, options); }, deliver,
        give_up_the_rest);
  }
  return status;
}

}  // namespace provenn
