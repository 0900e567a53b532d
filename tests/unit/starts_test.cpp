// How an undecided result shows the starts that are proved: in text, in JSON and on a page.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <regex>
#include <sstream>

#include "exact/rational.hpp"
#include "provenn/error.hpp"
#include "provenn/report.hpp"
#include "provenn/text.hpp"
#include "report/starts.hpp"

namespace provenn {
namespace {

using testing::IsNotSubstring;
using testing::IsSubstring;

Result undecided(std::vector<std::string> names, std::vector<StartRegion> regions) {
  return {.kind = Result::Kind::system,
          .property = "p",
          .verdict = Verdict::timed_out,
          .reason = "the time limit was reached",
          .starts = ProvedStarts{std::move(names), std::move(regions)}};
}

Result quarters() {
  return undecided({"th", "om"}, {{{-1, 0}, {0, 1}, true},
                                  {{-1, 1}, {0, 2}, true},
                                  {{0, 0}, {0.5, 1}, true},
                                  {{0.5, 0}, {1, 1}, false, 12},
                                  {{0, 1}, {0.5, 2}, false, 30},
                                  {{0.5, 1}, {1, 2}, false, 40}});
}

// The cuts fall anywhere, and often very near an end.
Result random_tiling(std::size_t sides, std::size_t count, std::mt19937_64& random) {
  std::uniform_real_distribution<double> share;
  std::vector<std::string> names;
  std::vector<StartRegion> regions(1);
  for (std::size_t side = 0; side < sides; ++side) {
    names.push_back("x" + std::to_string(side));
    const double scale = std::pow(10, 20 * share(random) - 10);
    regions[0].lower.push_back(scale * (4 * share(random) - 2));
    regions[0].upper.push_back(regions[0].lower.back() + scale * std::pow(1e-12, share(random)));
  }
  while (regions.size() < count) {
    StartRegion& cut = regions[random() % regions.size()];
    const std::size_t side = random() % sides;
    const double place = std::lerp(cut.lower[side], cut.upper[side], std::pow(share(random), 4));
    if (place == cut.lower[side] || place == cut.upper[side]) continue;
    StartRegion rest = cut;
    cut.upper[side] = rest.lower[side] = place;
    regions.push_back(std::move(rest));
  }
  for (StartRegion& region : regions) {
    region.holds = random() % 2 == 0;
    region.safe_steps = random() % 50;
  }
  return undecided(std::move(names), std::move(regions));
}

TEST(Starts, TheTextJoinsNeighboursAndLeavesOutWholeRanges) {
  EXPECT_EQ(to_text(quarters()),
            "timed-out\n"
            "The property is proved for 62.5% of the start box. No run from the rest breaks it "
            "before step 12.\n"
            "    proved (37.5%): -1 <= th <= 0.5 and 0 <= om <= 1\n"
            "    proved (25.0%): -1 <= th <= 0 and 1 <= om <= 2\n"
            "    open (25.0%, safe before step 30): 0 <= th <= 1 and 1 <= om <= 2\n"
            "    open (12.5%, safe before step 12): 0.5 <= th <= 1 and 0 <= om <= 1\n");
  EXPECT_PRED_FORMAT2(
      IsSubstring, "    proved (33.3%): 0 <= x <= 0.333333\n    open (66.6%): 0.333334 <= x <= 1\n",
      to_text(undecided({"x", "y"}, {{{0, 5}, {1.0 / 3, 6}, true}, {{1.0 / 3, 5}, {1, 6}}})));
}

TEST(Starts, OnlyAWholeProofIsShownAsOne) {
  for (const double cut : {std::nextafter(1.0, 0.0), 1.0}) {
    const std::string text =
        to_text(undecided({"x"}, {{{0}, {cut}, true}, {{cut}, {1}, false, 3}}));
    EXPECT_PRED_FORMAT2(IsSubstring, "proved for 99.9% of", text);
    EXPECT_PRED_FORMAT2(IsSubstring, "open (less than 0.1%, safe before step 3)", text);
  }
  EXPECT_PRED_FORMAT2(IsSubstring, "proved for 100% of",
                      to_text(undecided({"x"}, {{{0}, {1}, true}, {{1}, {3}, true}})));
}

TEST(Starts, ThereMayBeNoNamesNoWidthOrNoEnd) {
  const Result one_run = undecided({}, {{{}, {}, false, 7}});
  EXPECT_EQ(to_text(one_run),
            "timed-out\nThe property is proved for no start. No run breaks it before step 7.\n");
  EXPECT_PRED_FORMAT2(IsNotSubstring, "<svg", to_html(one_run));
  EXPECT_EQ(to_text(undecided({}, {})), "timed-out\n");
  EXPECT_PRED_FORMAT2(IsNotSubstring, "What is proved", to_html(undecided({}, {})));

  const Result flat = undecided({"x", "y"}, {{{2, 0}, {2, 1}, true}, {{2, 1}, {2, 4}}});
  EXPECT_PRED_FORMAT2(IsSubstring, "25.0% of the start box. For some starts, no", to_text(flat));
  EXPECT_PRED_FORMAT2(IsSubstring, "against the start", to_html(flat));

  constexpr double endless = std::numeric_limits<double>::infinity();
  const Result line = undecided({"x"}, {{{-endless}, {0}, true}, {{0}, {endless}}});
  EXPECT_EQ(to_text(result_from_json(to_json(line))), to_text(line));
  EXPECT_FALSE(std::regex_search(to_html(line), std::regex("[^i]nan")));
}

// No region that reaches into a printed box may be worse than that line says.
void expect_true_line(const std::string& line, const ProvedStarts& starts) {
  static const std::regex range(R"((\S+) <= x(\d+) <= (\S+))");
  static const std::regex steps(R"(before step (\d+))");
  std::smatch found;
  const std::size_t claimed = std::regex_search(line, found, steps) ? std::stoul(found[1]) : 0;
  const std::vector<Interval> box = start_box(starts);
  std::vector<StartRegion> met = starts.regions;
  for (std::sregex_iterator each(line.begin(), line.end(), range), end; each != end; ++each) {
    const std::size_t side = std::stoul((*each)[2]);
    const Rational lower = *parse_decimal((*each)[1].str());
    const Rational upper = *parse_decimal((*each)[3].str());
    EXPECT_TRUE(box[side].lower <= lower && lower < upper && upper <= box[side].upper) << line;
    std::erase_if(met, [&](const StartRegion& region) {
      return region.upper[side] <= lower || region.lower[side] >= upper;
    });
  }
  for (const StartRegion& region : met) {
    EXPECT_TRUE(region.holds || (line.starts_with("    open") && region.safe_steps >= claimed))
        << line;
  }
}

TEST(Starts, NoPrintedRegionClaimsMoreThanIsProved) {
  std::mt19937_64 random(1);
  int checked = 0;
  for (int round = 0; round < 300; ++round) {
    const Result result = random_tiling(1 + round % 4, 2 + random() % 30, random);
    std::istringstream text(to_text(result));
    for (std::string line; std::getline(text, line);) {
      if (line.find("): ") == std::string::npos) continue;
      expect_true_line(line, *result.starts);
      ++checked;
    }
  }
  EXPECT_GT(checked, 1000);
}

TEST(Starts, ThousandsOfRegionsMakeAFewLinesAndAllAreStored) {
  std::mt19937_64 random(2);
  const Result result = random_tiling(20, 5000, random);
  EXPECT_EQ(std::ranges::count(to_text(result), '\n'), 10);
  EXPECT_LT(to_html(result).size(), 300'000);

  const Result read = result_from_json(to_json(result));
  ASSERT_TRUE(read.starts);
  EXPECT_EQ(read.starts->names, result.starts->names);
  EXPECT_TRUE(std::ranges::equal(read.starts->regions, result.starts->regions,
                                 [](const StartRegion& a, const StartRegion& b) {
                                   return a.lower == b.lower && a.upper == b.upper &&
                                          a.holds == b.holds && a.safe_steps == b.safe_steps;
                                 }));
}

TEST(Starts, StoredRegionsMustBeBoxes) {
  const auto stored = [](const std::string& region) {
    return R"({"verdict":"unknown","starts":{"names":["x"],"regions":[{)" + region + "}]}}";
  };
  const std::string good = R"("lower":[0.0],"upper":[1.0],"holds":false,"safe_steps":2)";
  EXPECT_PRED_FORMAT2(IsSubstring, good, to_json(result_from_json(stored(good))));
  for (const char* bad : {R"("lower":[0,0],"upper":[1,1],"holds":true,"safe_steps":2)",
                          R"("lower":[2],"upper":[1],"holds":true,"safe_steps":2)",
                          R"("lower":[0],"upper":[1],"holds":false,"safe_steps":-1)",
                          R"("lower":[0],"upper":[1],"safe_steps":2)"}) {
    EXPECT_THROW(result_from_json(stored(bad)), InputError) << bad;
  }
  EXPECT_FALSE(result_from_json(R"({"verdict":"unknown"})").starts);
  EXPECT_THROW(to_text(undecided({"x"}, {{}})), InputError);
  EXPECT_THROW(to_html(undecided({"x"}, {{}})), InputError);
}

TEST(Starts, TheMapIsOverTheMostDividedNamesWithTheWorstOnTop) {
  const std::string page =
      to_html(undecided({"a", "whole", "<b>"}, {{{0, 0, 0}, {1, 1, 1}, false, 3},
                                                {{0, 0, 1}, {1, 1, 2}, true},
                                                {{1, 0, 0}, {2, 1, 2}, false, 9}}));
  EXPECT_PRED_FORMAT2(IsSubstring, ">a</text>", page);
  EXPECT_PRED_FORMAT2(IsSubstring, ">&#60;b&#62;</text>", page);
  EXPECT_PRED_FORMAT2(IsNotSubstring, "<b>", page);
  EXPECT_PRED_FORMAT2(IsSubstring, "the worst of the regions behind it, over the whole", page);
  const auto place_of = [&](const std::string& style, const std::string& path) {
    return page.find("'" + style + "' shape-rendering='crispEdges' d='" + path + "'");
  };
  EXPECT_LT(place_of("safe", "M0 210H250V0H0Z"), place_of("open-4", "M250 420H500V0H250Z"));
  EXPECT_LT(place_of("open-4", "M250 420H500V0H250Z"), place_of("open-2", "M0 420H250V210H0Z"));
  EXPECT_NE(place_of("open-2", "M0 420H250V210H0Z"), std::string::npos);
}

TEST(Starts, AThinOpenRegionStaysInSight) {
  const std::string page = to_html(
      undecided({"x"}, {{{0}, {1}, true}, {{1}, {1 + 1e-9}, false, 0}, {{1 + 1e-9}, {2}, true}}));
  EXPECT_PRED_FORMAT2(IsSubstring, "'undecided' shape-rendering='crispEdges' d='M359.25 260H360.75",
                      page);
}

}  // namespace
}  // namespace provenn
