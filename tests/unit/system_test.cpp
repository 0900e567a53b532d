// The library's questions on systems. tests/python has the random tester and the language's tests;
// these take each method through the sanitizers.
#include "provenn/system.hpp"

#include <gtest/gtest.h>

#include <string>

namespace provenn {
namespace {

SystemFile parking() { return {PROVENN_SOURCE_FOLDER "/examples/parking.system"}; }

Verdict verdict_by(const SystemFile& system, const std::string& property, const char* method) {
  Options options;
  options.method = method;
  return verify_system(system, property, options).verdict;
}

TEST(System, EachMethodDecidesTheExample) {
  for (const char* method : {"auto", "zonotope", "unroll"}) {
    EXPECT_EQ(verdict_by(parking(), "parks", method), Verdict::holds) << method;
  }
  for (const char* method : {"recurrent-set", "k-induction"}) {
    EXPECT_EQ(verdict_by(parking(), "stays_on_track", method), Verdict::holds) << method;
  }
  for (const char* method : {"attack", "unroll"}) {
    EXPECT_EQ(verdict_by(parking(), "no_overshoot", method), Verdict::violated) << method;
  }
}

TEST(System, BranchesAreFollowed) {
  const SystemFile thermostat{.file = "thermostat", .text = R"(
state t in 19 .. 21
state on = false
choose loss in {0.1, 0.3}
next on = t < 19 or on and t < 21
next t = t - loss + (if on then 0.6 else 0)
property mild: always 18 <= t <= 22.1
property soon: eventually[0..2] t >= 19
)"};
  EXPECT_EQ(list_properties(thermostat), (std::vector<std::string>{"mild", "soon"}));
  EXPECT_EQ(verdict_by(thermostat, "mild", "invariant"), Verdict::holds);
  EXPECT_EQ(verdict_by(thermostat, "soon", "unroll"), Verdict::holds);
  EXPECT_THROW(verify_system(thermostat, ""), InputError);
}

TEST(System, AFailingRunCanBeSimulatedAgain) {
  const Result result = verify_system(parking(), "no_overshoot");
  const Simulation again = simulate(parking(), {result.trace});
  ASSERT_EQ(again.runs.size(), 1);
  EXPECT_TRUE(again.warnings.empty());
  EXPECT_LT(std::get<double>(again.runs[0].back()[0].value), -0.11);
  EXPECT_EQ(simulate(parking(), 7, 3).runs.at(2).size(), 8);
}

}  // namespace
}  // namespace provenn
