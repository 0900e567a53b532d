#include "presentation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "provenn/limits.hpp"
#include "provenn/text.hpp"
#include "terminal.hpp"

namespace provenn {

bool meets_expectation(const Result& result, const Settings& settings) {
  return settings.expect.empty() ||
         (settings.expect == verdict_name(result.verdict) && !result.vacuous);
}

namespace {

ExitStatus comment_on(const Result& result, const Settings& settings, const std::string& meaning) {
  warn(result.warnings, settings);
  if (!settings.quiet) {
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
  if (const auto& bounds = result.expectation) {
    line += fmt::format(", expectation from {} to {}", bounds->lower, bounds->upper);
  }
  print_answer(settings.json ? to_json(result) : line + '\n');
  std::string meaning =
      !result.trace.empty()
          ? fmt::format("`--property {}` shows the run that {} it ({:.3f} s).", result.property,
                        result.verdict == Verdict::holds ? "witnesses" : "breaks", result.seconds)
          : explain(result);
  if (result.starts && result.starts->regions.size() > 1 && !settings.json) {
    meaning += fmt::format(" `--property {}` shows which starts are proved.", result.property);
  }
  return comment_on(result, settings, meaning);
}

class Presenter {
 public:
  Presenter(const Inquiry& inquiry, const Settings& settings)
      : inquiry_(inquiry),
        settings_(settings),
        draft_(inquiry.subject, inquiry.properties, settings.nnet.scaling()),
        line_(!settings.quiet),
        has_told_of_memory_(settings.quiet) {}

  ExitStatus run() {
    Options options = interruptible(settings_.options);
    options.on_progress = [this](const Progress& progress) {
      line_.show(progress.proved, fmt::format("{:.1f}% proved, {} nodes, {:.1f} s",
                                              std::floor(1000 * progress.proved) / 10,
                                              progress.nodes, progress.seconds));
    };
    while (has_more()) deliver(ask(options));
    if (!settings_.report.empty()) write_report(settings_.report, draw());
    return status_;
  }

 private:
  bool has_more() const { return answered_ < inquiry_.properties.size(); }

  Result ask(const Options& options) {
    const Watchdog watchdog(options, [this](const Result& overrun) { give_up(overrun); });
    return inquiry_.ask(inquiry_.properties[answered_], watchdog.options());
  }

  // If drawing outlasts its limits, the page that `deliver` wrote last stays.
  std::string draw() const {
    const Options limits = draft_.time_to_draw(interruptible(settings_.options));
    const Watchdog watchdog(limits, [this](const Result&) { exit(); });
    return inquiry_.draw(draft_, limits);
  }

  void deliver(Result result) {
    line_.clear();
    // A watchdog's result knows neither the kind nor the property.
    result.kind = inquiry_.kind;
    if (result.property.empty()) result.property = inquiry_.properties[answered_];
    ++answered_;
    const auto print = inquiry_.properties.size() > 1 ? present_as_line : present;
    status_ = std::max(status_, print(result, settings_));
    if (!result.remembers.empty() && !std::exchange(has_told_of_memory_, true)) {
      tell(explain_memory(result));
    }
    if (settings_.report.empty()) return;
    draft_.add(result);
    write_report(settings_.report,
                 draft_.without_pictures("the program ended before they were drawn"));
  }

  [[noreturn]] void give_up(const Result& overrun) {
    try {
      deliver(overrun);
      while (has_more()) {
        deliver(
            {.method = overrun.method,
             .reason =
                 "it was not tried, since an earlier property could not be stopped at its limit"});
      }
    } catch (const InputError& error) {
      tell(std::string("error: ") + error.what());
      status_ = ExitStatus::bad_input;
    }
    exit();
  }

  [[noreturn]] void exit() const { std::_Exit(static_cast<int>(status_)); }

  const Inquiry& inquiry_;
  const Settings& settings_;
  ReportDraft draft_;
  StatusLine line_;
  bool has_told_of_memory_;
  std::size_t answered_ = 0;
  ExitStatus status_ = ExitStatus::answered;
};

}  // namespace

void warn(const std::vector<std::string>& warnings, const Settings& settings) {
  if (settings.quiet) return;
  for (const std::string& warning : warnings) tell("warning: " + warning);
}

ExitStatus present(const Result& result, const Settings& settings) {
  print_answer(settings.json ? to_json(result) : to_text(result));
  return comment_on(result, settings, explain(result));
}

Options interruptible(Options options) {
  catch_interrupts();
  options.interrupt = &was_interrupted;
  return options;
}

void charge_time(Options& options, std::chrono::steady_clock::time_point start) {
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  options.timeout = std::max(0.0, options.timeout - spent.count());
}

ExitStatus ask_and_present(const Inquiry& inquiry, const Settings& settings) {
  assert(!inquiry.properties.empty());
  if (inquiry.properties.size() > 1 && !settings.options.proof.empty()) {
    throw InputError("a proof is of one property; name it with --property");
  }
  return Presenter(inquiry, settings).run();
}

}  // namespace provenn
