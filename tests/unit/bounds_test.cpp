// Each test plants exact points, and stops at the first bound that excludes one.
#include <gtest/gtest.h>

#include <numeric>

#include "bounds/clip.hpp"
#include "bounds/condense.hpp"
#include "bounds/incremental_bounds.hpp"
#include "certified_bound.hpp"
#include "model/evaluate.hpp"
#include "random_problem.hpp"

namespace provenn {
namespace {

// A random network with one atom for each output, condensed on its box.
struct Setting {
  Setting(std::uint64_t seed, RandomProblem::Shape shape) : problem(seed, shape) {
    for (std::size_t i = 0; i < problem.lower.size(); ++i) {
      box.push_back({round_down(problem.lower[i]), round_up(problem.upper[i])});
      free.push_back(i);
    }
    for (const Value output : problem.graph->outputs) {
      listed.push_back(atoms.size());
      atoms.push_back({{{output, 1}}, 0});
    }
    condensed = condense(*problem.graph, box, free, atoms, context);
  }

  std::vector<double> point_in(const Box& within) {
    std::vector<double> point;
    for (const Interval range : within) {
      point.push_back(range.clamp(range.lower + range.width() * problem.pick(-8, 24) / 16));
    }
    return point;
  }

  // The value must be in the range. Where it is irrational, its enclosure must at least touch it.
  testing::AssertionResult holds(std::span<const double> point, Value value, Interval range) {
    const std::vector<Rational> inputs(point.begin(), point.end());
    Box exact_box;
    for (const double x : point) exact_box.push_back(Interval::point(x));
    const auto exact = evaluate(*problem.graph, inputs, context)[value];
    const Interval truth =
        exact ? Interval::around(*exact) : evaluate(*problem.graph, exact_box)[value];
    if (exact ? intersect(truth, range) == truth : !intersect(truth, range).empty()) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << truth.lower << " is outside " << range.lower << " .. " << range.upper;
  }

  RandomProblem problem;
  Context context;
  Box box;
  std::vector<std::size_t> free;
  std::vector<Atom> atoms;
  std::vector<std::uint32_t> listed;
  std::optional<Condensed> condensed;
};

RandomProblem::Shape shape_for(std::uint64_t seed) {
  return {.most_inputs = 4, .most_layers = 4, .most_width = 6, .smooth = seed % 2 == 1};
}

TEST(Condense, EnclosesEveryValue) {
  int checked = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Setting setting(seed, shape_for(seed));
    if (!setting.condensed) continue;
    for (int round = 0; round < 20; ++round, ++checked) {
      const Value value =
          setting.problem.pick(0, static_cast<int>(setting.problem.graph->value_count()) - 1);
      ASSERT_TRUE(
          setting.holds(setting.point_in(setting.box), value, setting.condensed->ranges[value]))
          << "seed " << seed;
    }
  }
  EXPECT_GT(checked, 3000);
}

void check_narrowing(Setting& setting, int depths) {
  Skeleton skeleton = setting.condensed->skeleton;
  IncrementalBounds incremental;
  Crown crown;
  Box box = setting.box;
  const auto point = setting.point_in(box);
  for (int depth = 0; depth < depths; ++depth) {
    for (const std::uint32_t atom : setting.listed) {
      crown.enclose(skeleton, std::vector{skeleton.atom(atom)});
      ASSERT_TRUE(setting.holds(point, setting.problem.graph->outputs[atom], crown.enclosure(0)))
          << "depth " << depth;
    }
    for (std::size_t j = 0; j < box.size(); ++j) {
      const double middle = box[j].middle();
      if (setting.problem.pick(0, 3) > 0)
        (point[j] <= middle ? box[j].upper : box[j].lower) = middle;
    }
    Skeleton child;
    ASSERT_TRUE(incremental.narrow(skeleton, box, setting.listed, child, setting.context));
    skeleton = child;
  }
}

TEST(Narrow, KeepsAPlantedPointAllTheWayDown) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Setting setting(seed, shape_for(seed));
    if (setting.condensed) {
      ASSERT_NO_FATAL_FAILURE(check_narrowing(setting, seed % 10 == 0 ? 80 : 8));
    }
  }
}

TEST(Narrow, KeepsAPlantedPointInLargeSparseSkeletons) {
  int large = 0;
  for (std::uint64_t seed = 0; large < 2; ++seed) {
    SCOPED_TRACE(seed);
    Setting setting(seed,
                    {.most_inputs = 6, .most_layers = 12, .most_width = 110, .smooth = false});
    if (!setting.condensed || setting.condensed->skeleton.variables() < 450) continue;
    ++large;
    ASSERT_NO_FATAL_FAILURE(check_narrowing(setting, 4));
  }
}

TEST(Narrow, KeepsAPlantedPointWhileLayersStayApart) {
  int layered = 0;
  for (std::uint64_t seed = 0; layered < 5; ++seed) {
    SCOPED_TRACE(seed);
    Setting setting(seed, {.most_inputs = 4, .most_layers = 12, .most_width = 30, .smooth = false});
    if (!setting.condensed) continue;
    const Skeleton& root = setting.condensed->skeleton;
    if (5 * root.all_weights().size() >= root.units().size() * root.units().size()) continue;
    ++layered;
    ASSERT_NO_FATAL_FAILURE(check_narrowing(setting, 24));
  }
}

// On [-1, 3], lines bound relu(x) - relu(x) by -1, and ranges by -3. For relu(x) alone, the line x
// gives -1 and the range 0.
TEST(Crown, EnclosesByLinesOrByRangesWhicheverIsTighter) {
  Skeleton skeleton;
  skeleton.reset(Box{{-1, 3}}, 4);
  skeleton.open_block();
  const double one = 1;
  for (int copy = 0; copy < 2; ++copy) skeleton.add_unit({.bounds = {-1, 3}}, &one);
  const std::vector<double> difference{0, 1, -1};
  const std::vector<double> single{0, 1, 0};
  Crown crown;
  crown.enclose(skeleton, std::vector<Row>{{skeleton.all_columns(), difference.data()},
                                           {skeleton.all_columns(), single.data()}});
  EXPECT_NEAR(crown.enclosure(0).lower, -1, 1e-12);
  EXPECT_NEAR(crown.enclosure(1).lower, 0, 1e-12);
  EXPECT_LE(crown.enclosure(1).lower, 0);
}

TEST(Lagrangian, AcceptsWhatAscentProposesAndBeatsCrown) {
  int better = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Setting setting(seed, shape_for(seed));
    if (!setting.condensed) continue;
    const Skeleton& skeleton = setting.condensed->skeleton;
    const double bound =
        certified_bound(*relax_skeleton(skeleton), setting.listed, 30, 0.4F, setting.context);
    for (int round = 0; round < 10; ++round) {
      ASSERT_TRUE(setting.holds(setting.point_in(setting.box), setting.problem.graph->outputs[0],
                                {bound, infinity}))
          << "seed " << seed;
    }
    Crown crown;
    crown.enclose(skeleton, std::vector{skeleton.atom(0)});
    better += static_cast<int>(bound > crown.bound(0) + 1e-3 * std::abs(crown.bound(0)));
  }
  EXPECT_GT(better, 30);
}

TEST(Relaxation, ContainsItsFunctionAndShrinksWithTheSquareOfTheWidth) {
  std::mt19937_64 random(1);
  const auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  using namespace functions;
  for (const Function* function :
       {&sigmoid, &functions::tanh, &functions::exp, &functions::log, &functions::sqrt,
        &functions::sin, &functions::cos, &functions::square, &reciprocal}) {
    const bool positive =
        function == &functions::log || function == &functions::sqrt || function == &reciprocal;
    for (int round = 0; round < 500; ++round) {
      const double low = positive ? uniform(0.5, 6) : uniform(-8, 3);
      const Interval bounds{low, low + std::exp2(uniform(-12, 5))};
      const auto [lower, upper] = relax(*function, bounds, uniform(0, 1));
      for (int i = 0; i <= 40; ++i) {
        const double z = bounds.clamp(low + bounds.width() * i / 40);
        const Interval value = function->enclose(Interval::point(z));
        ASSERT_LE(Rational(lower.slope) * z + lower.offset, value.upper)
            << function->name << " at " << z;
        ASSERT_GE(Rational(upper.slope) * z + upper.offset, value.lower)
            << function->name << " at " << z;
        ASSERT_TRUE(function->enclose(bounds).contains(value.middle())) << function->name;
        ASSERT_NEAR(value.middle(), function->value(z), 1e-12 * (1 + value.magnitude()));
      }
      const double gap =
          (upper.slope - lower.slope) * bounds.middle() + upper.offset - lower.offset;
      if (bounds.width() < 0.1) {
        ASSERT_LT(gap, 20 * bounds.width() * bounds.width()) << function->name;
      }
    }
  }
}

TEST(Clip, KeepsAPointOnTheBoundary) {
  std::mt19937_64 random(2);
  std::uniform_real_distribution<double> uniform(-1, 1);
  int shrunk = 0;
  for (int round = 0; round < 5000; ++round) {
    Box box;
    std::vector<double> slopes;
    std::vector<double> point;
    Rational sum;
    for (int j = 0; j <= round % 3; ++j) {
      box.push_back({uniform(random) - 1, uniform(random) + 1});
      slopes.push_back(uniform(random));
      const double corner = slopes[j] > 0 ? box[j].lower : box[j].upper;
      point.push_back(j == 0 && round % 2 == 0 ? box[j].middle() : corner);
      sum += Rational(slopes[j]) * point[j];
    }
    const Box before = box;
    ASSERT_TRUE(clip(box, slopes, round_down(-sum)));
    for (std::size_t j = 0; j < box.size(); ++j) ASSERT_TRUE(box[j].contains(point[j]));
    shrunk += static_cast<int>(box != before);
    ASSERT_FALSE(clip(box, slopes, 100));
  }
  EXPECT_GT(shrunk, 4900);
}

}  // namespace
}  // namespace provenn
