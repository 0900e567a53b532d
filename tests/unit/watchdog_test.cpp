#include "cli/watchdog.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "cli/presentation.hpp"
#include "cli/terminal.hpp"
#include "report/text.hpp"

namespace provenn {
namespace {

Result never_answer(const Options& options) {
  options.on_progress({.proved = 0.25});
  while (true) pause();
}

ExitStatus deliver(const Result& result) {
  tell(explain(result));
  return result.verdict == Verdict::timed_out ? ExitStatus::answered : ExitStatus::unexpected;
}

TEST(WatchdogDeathTest, AnswersForACallThatOutlastsTheTimeout) {
  Options options;
  options.timeout = 0.01;
  EXPECT_EXIT(ask_with_watchdog(options, never_answer, deliver), testing::ExitedWithCode(0),
              "25.0%.*time limit");
}

TEST(WatchdogDeathTest, AnswersForACallThatIgnoresAnInterrupt) {
  const std::atomic<bool> interrupt = true;
  Options options;
  options.interrupt = &interrupt;
  EXPECT_EXIT(ask_with_watchdog(options, never_answer, deliver), testing::ExitedWithCode(1),
              "interrupted");
}

TEST(WatchdogDeathTest, GivesEveryRemainingPropertyItsLine) {
  Settings settings{.expect = "holds"};
  settings.options.timeout = 0.01;
  ReportFile report(settings, "");
  const auto ask = [](const std::string& property, const Options& options) {
    return property == "stuck" ? never_answer(options) : Result{.verdict = Verdict::holds};
  };
  const auto run = [&] {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    ask_about_each(Result::Kind::system, settings, report, {"easy", "stuck", "last"}, ask);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(1), "easy: holds.*stuck: timed-out.*last: unknown");
}

}  // namespace
}  // namespace provenn
