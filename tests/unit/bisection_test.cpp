// The attack on systems whose failing runs are too few for sampling and descent to meet.
#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>

#include "base/parameters.hpp"
#include "formats/system/system_reader.hpp"
#include "systems/falsify/methods.hpp"

namespace provenn::systems {
namespace {

struct Attacked {
  Finding finding;
  std::size_t warnings = 0;
  std::map<std::string, std::uint64_t> counts{};

  bool failed() const { return finding.kind == Finding::Kind::failed; }
  double first(std::size_t variable) const {
    return std::get<double>(finding.replay.trace.at(0).at(variable).value);
  }
};

Attacked attack(const std::string& text, std::uint64_t seed, const Parameters& parameters = {}) {
  Options options;
  options.threads = 1;
  options.seed = seed;
  Context context(options, parameters);
  const System system = read_system(text, "thin", {}, context);
  Finding finding = falsify({system, system.properties[0], context})->turn(2e9);
  return {std::move(finding), context.warnings().size(), context.statistics()};
}

void expect_only_bisection_finds(const std::string& text) {
  Parameters without;
  without.run_attack_bisection_share = 0;
  EXPECT_FALSE(attack(text, 0, without).failed()) << text;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    EXPECT_TRUE(attack(text, seed).failed()) << "seed " << seed << "\n" << text;
  }
}

// The distance from 0.3 doubles at each step, until the run rests at -1 or at 1.
const std::string bistable = "state x in -1 .. 1\nnext x = clip(2*x - 0.3, -1, 1)\n";

TEST(Bisection, FindsRunsThatLingerBetweenTwoAttractors) {
  for (const char* property :
       {"at[40] abs(x) >= 0.9", "always[40..60] abs(x) >= 0.9", "eventually[0..40] abs(x) >= 1",
        "x < 2 until[40] abs(x) >= 1", "always step < 40 or abs(x) >= 0.9"}) {
    expect_only_bisection_finds(bistable + "property p: " + property + "\n");
  }
}

TEST(Bisection, SearchesAmongTheChoicesOfEveryStep) {
  expect_only_bisection_finds(
      "state x = 0.27\nchoose w in -0.1 .. 0.1\nnext x = clip(2*x - 0.3 + w, -1, 1)\n"
      "property p: at[40] abs(x) >= 0.9\n");
}

TEST(Bisection, IsNotMisledByWholeChoicesOrByOtherStates) {
  expect_only_bisection_finds(
      "state x in -1 .. 1\nstate far in 0 .. 1000000\nchoose w in {-0.1, 0, 0.1}\n"
      "next x = clip(2*x - 0.3 + w, -1, 1)\nnext far = far + 1000\n"
      "property p: at[40] abs(x) >= 0.9 or far < 0\n");
}

TEST(Bisection, KeepsToTheAssumptions) {
  expect_only_bisection_finds(
      "state x in -1 .. 1\nchoose w in -0.1 .. 0.1\nassume abs(w) >= 0.05\n"
      "next x = clip(2*x - 0.3 + w, -1, 1)\nproperty p: at[40] abs(x) >= 0.9\n");
}

TEST(Bisection, FindsRunsThatPartAndMeetAgain) {
  expect_only_bisection_finds(
      "state x in -1 .. 1\nnext x = if step >= 55 then 1 else clip(2*x - 0.3, -1, 1)\n"
      "property p: always[40..60] abs(x) >= 0.9\n");
}

TEST(Bisection, PrefersFloat32PicksAndWarnsIfThereAreNone) {
  const Attacked wide = attack(bistable + "property p: at[22] abs(x) >= 0.9\n", 0);
  ASSERT_TRUE(wide.failed());
  EXPECT_EQ(wide.first(0), static_cast<float>(wide.first(0)));
  EXPECT_EQ(wide.warnings, 0);

  const Attacked thin = attack(bistable + "property p: at[40] abs(x) >= 0.9\n", 0);
  ASSERT_TRUE(thin.failed());
  EXPECT_NEAR(thin.first(0), 0.3, 2e-12);
  EXPECT_EQ(thin.warnings, 1);
}

// In doubles, the number nearest to 0.3 takes neither branch, and stays. Over the reals only
// 0.3 itself does, which is no double.
TEST(Bisection, LeavesTheVerdictToTheReplay) {
  Attacked attacked = attack(
      "state x in 0.25 .. 0.5\n"
      "next x = if x < 0.3 then -1 else if x > 0.3 then 1 else x\n"
      "property p: at[3] abs(x) >= 0.9\n",
      0);
  EXPECT_FALSE(attacked.failed());
  EXPECT_GT(attacked.counts["replayed runs"], 0);
}

TEST(Bisection, CostsAnEasyFailureNothing) {
  const Attacked easy = attack(bistable + "property p: at[3] abs(x) >= 0.9\n", 0);
  EXPECT_TRUE(easy.failed());
  EXPECT_FALSE(easy.counts.contains("bisection runs"));
}

}  // namespace
}  // namespace provenn::systems
