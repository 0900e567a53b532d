#include <gtest/gtest.h>
#include <unistd.h>

#include <future>

#include "presentation.hpp"
#include "provenn/limits.hpp"
#include "provenn/system.hpp"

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

TEST(Watchdog, KeepsTheProvedStartsOfASystemThatEndsTooLate) {
  std::atomic<bool> is_late = false;
  Options options;
  options.interrupt = &is_late;
  std::promise<Result> owed;
  const Watchdog watchdog(options, [&](const Result& result) { owed.set_value(result); });

  options = watchdog.options();
  options.timeout = 1;
  options.method = "zonotope";  // It finds no violation, so the starts above 0.9 stay open.
  const SystemFile system{.text = "state x in 0 .. 1\nnext x = x * x\nproperty p: at[1] x < 0.81"};
  const Result own = verify_system(system, "p", options);
  is_late = true;

  const Result late = owed.get_future().get();
  EXPECT_GT(late.proved, 0.4);
  EXPECT_EQ(late.proved, own.proved);
  EXPECT_EQ(late.starts.value_or(ProvedStarts{}).names, std::vector<std::string>{"x"});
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
