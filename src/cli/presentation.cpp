#include "cli/presentation.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/interrupt.hpp"
#include "cli/terminal.hpp"
#include "cli/watchdog.hpp"
#include "report/text.hpp"

namespace provenn {

bool meets_expectation(const Result& result, const Settings& settings) {
  return settings.expect.empty() || settings.expect == verdict_name(result.verdict);
}

ExitStatus present(const Result& result, const Settings& settings) {
  print_answer(settings.json ? to_json(result) : to_text(result));
  if (!settings.quiet) {
    for (const std::string& warning : result.warnings) tell("warning: " + warning);
    if (settings.verbose) {
      tell("method: " + result.method);
      for (const auto& [name, count] : result.statistics) tell(fmt::format("{}: {}", name, count));
    }
    tell(explain(result));
  }
  if (meets_expectation(result, settings)) return ExitStatus::answered;
  tell(fmt::format("expected {}, but the verdict is {}", settings.expect,
                   verdict_name(result.verdict)));
  return ExitStatus::unexpected;
}

ExitStatus ask_and_present(Result::Kind kind, const Settings& settings,
                           const std::function<Result(const Options&)>& ask) {
  StatusLine status(!settings.quiet);
  Options options = settings.options;
  options.interrupt = &catch_interrupts();
  options.on_progress = [&](const Progress& progress) {
    status.show(progress.proved, fmt::format("{:.1f}% proved, {} nodes, {:.1f} s",
                                             std::floor(1000 * progress.proved) / 10,
                                             progress.nodes, progress.seconds));
  };
  return ask_with_watchdog(options, ask, [&](Result result) {
    status.clear();
    result.kind = kind;  // The watchdog's own result does not know it.
    return present(result, settings);
  });
}

}  // namespace provenn
