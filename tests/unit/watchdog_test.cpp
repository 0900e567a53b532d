#include <gtest/gtest.h>
#include <unistd.h>

#include <future>

#include "presentation.hpp"
#include "provenn/limits.hpp"

namespace provenn {
namespace {

/// Stands in for a question that stays in one call until the watchdog has answered.
Result overrun(const Options& options) {
  std::promise<Result> owed;
  const Watchdog watchdog(options, [&](const Result& result) { owed.set_value(result); });
  watchdog.options().on_progress({.proved = 0.25});
  return owed.get_future().get();
}

TEST(Watchdog, AnswersForACallThatOutlastsTheTimeout) {
  Options options;
  options.timeout = 0.01;
  double shown = 0;
  options.on_progress = [&](const Progress& progress) { shown = progress.proved; };
  const Result result = overrun(options);
  EXPECT_EQ(result.verdict, Verdict::timed_out);
  EXPECT_EQ(result.proved, 0.25);
  EXPECT_EQ(shown, 0.25);
}

TEST(Watchdog, AnswersForACallThatIgnoresAnInterruptOrTheMemoryLimit) {
  const std::atomic<bool> interrupt = true;
  Options options;
  options.interrupt = &interrupt;
  EXPECT_EQ(overrun(options).reason, "interrupted");
  options = {};
  options.memory = 1e-6;
  EXPECT_EQ(overrun(options).reason, "the memory limit was reached");
}

TEST(Watchdog, IsSilentIfTheQuestionEndsWithinItsLimits) {
  bool has_answered = false;
  {
    const Watchdog watchdog({}, [&](const Result&) { has_answered = true; });
  }
  EXPECT_FALSE(has_answered);
}

TEST(WatchdogDeathTest, TheProgramGivesEveryRemainingPropertyItsLine) {
  Settings settings;
  settings.expect = "holds";
  settings.options.timeout = 0.01;
  const auto ask = [](const std::string& property, const Options&) {
    if (property != "stuck") return Result{.verdict = Verdict::holds};
    while (true) pause();
  };
  const auto run = [&] {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    ask_and_present({Result::Kind::system, "", {"easy", "stuck", "last"}, ask}, settings);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(1), "easy: holds.*stuck: timed-out.*last: unknown");
}

}  // namespace
}  // namespace provenn
