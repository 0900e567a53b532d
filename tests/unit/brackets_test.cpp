// Radii and ranges of random networks, against Z3's exact optimum.
#include <gtest/gtest.h>

#include <bit>

#include "base/parameters.hpp"
#include "merging/cleverest.hpp"
#include "model/evaluate.hpp"
#include "random_problem.hpp"
#include "search/radius.hpp"
#include "search/range.hpp"
#include "search/region.hpp"
#include "z3_oracle.hpp"

namespace provenn {
namespace {

constexpr double precision = 1e-3;

Options options_for(std::uint64_t seed) {
  Options options;
  options.timeout = 60;
  options.threads = 1;
  options.method = std::array{"auto", "auto", "neuron-split", "cleverest"}[seed % 4];
  return options;
}

// A point of the box, and a condition that is met at another.
RadiusQuery draw_radius_query(RandomProblem& problem) {
  Context context;
  const auto there = evaluate(*problem.graph, problem.point(), context);
  const Value output = problem.graph->outputs.front();
  const int sign = problem.pick(0, 1) == 0 ? 1 : -1;
  const Formula condition = Formula::of({{{output, sign}}, -sign * *there[output]});
  RadiusQuery question{.query = {problem.graph, Formula::all({problem.box(), condition})},
                       .point = {},
                       .precision = precision,
                       .limit = 10};
  for (const Rational& x : problem.point()) question.point.push_back(round_nearest(x));
  return question;
}

// The query, with each input within its own distance of the point.
Formula near_point(const RadiusQuery& question,
                   const std::function<double(std::size_t)>& distance) {
  std::vector<Formula> parts{question.query.violation};
  for (std::size_t i = 0; i < question.point.size(); ++i) {
    const Rational centre = question.point[i];
    parts.push_back(within(question.query.graph->inputs()[i],
                           {{{centre - distance(i)}}, {{centre + distance(i)}}}));
  }
  return Formula::all(std::move(parts));
}

TEST(Brackets, HoldTheRadiusByTheLargestDifference) {
  std::size_t proper = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblem problem(seed, {});
    const RadiusQuery question = draw_radius_query(problem);
    Context context(options_for(seed));
    RadiusBracket known;
    find_radius(question, Norm::inf, decide_by_method, context, known);
    Oracle oracle(*problem.graph);
    const auto cube = [&](double r) {
      return near_point(question, [r](std::size_t) { return r; });
    };
    ASSERT_TRUE(
        oracle.holds_at(cube(known.violated_at.value()), *problem.graph, known.witness->inputs));
    ASSERT_LE(*known.violated_at - known.robust_at.value_or(0), precision);
    ASSERT_FALSE(known.robust_at && oracle.satisfiable(cube(*known.robust_at)));
    proper += known.robust_at > 0 ? 1 : 0;
  }
  EXPECT_GT(proper, 8U);
}

TEST(Brackets, HoldTheNumberOfInputsThatMustChange) {
  std::size_t several = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblem problem(seed, {.most_inputs = 5, .most_layers = 1});
    const RadiusQuery question = draw_radius_query(problem);
    Context context(options_for(seed));
    RadiusBracket known;
    find_sparse_radius(question, decide_by_method, context, known);
    Oracle oracle(*problem.graph);
    int fewest = 99;
    for (unsigned free = 0; free < 1U << question.point.size(); ++free) {
      const auto distance = [free](std::size_t i) { return (free >> i & 1U) != 0 ? 99.0 : 0.0; };
      if (std::popcount(free) < fewest && oracle.satisfiable(near_point(question, distance))) {
        fewest = std::popcount(free);
      }
    }
    ASSERT_EQ(known.violated_at, fewest);
    ASSERT_EQ(known.robust_at.value_or(-1), fewest - 1);
    several += fewest > 1 ? 1 : 0;
  }
  EXPECT_GT(several, 5U);
}

// The distance to the half-space where relu(w · x) >= 1 is (1 - w · p) / |w|.
TEST(Brackets, HoldTheEuclideanDistanceToAPlane) {
  for (const std::size_t size : {1, 2, 5, 30, 200}) {
    SCOPED_TRACE(size);
    std::vector<double> weights;
    double squares = 0;
    double at_point = 0;
    for (std::size_t i = 0; i < size; ++i) {
      weights.push_back(std::sin(static_cast<double>(i + 1)));
      squares += weights[i] * weights[i];
      at_point += weights[i] * 0.25;
    }
    const auto graph = std::make_shared<Graph>();
    const Values y = graph->add_relu(
        graph->add_linear(std::make_shared<Coefficients>(weights), graph->add_inputs(size)));
    const Query query{graph, Formula::of({{{y[0], -1}}, 1})};
    Context context(options_for(size == 2 ? 3 : 0));
    RadiusBracket known;
    find_radius({query, std::vector(size, 0.25), precision, 10}, Norm::two, decide_by_method,
                context, known);
    const double distance = (1 - at_point) / std::sqrt(squares);
    EXPECT_LT(known.robust_at.value(), distance);
    EXPECT_GE(known.violated_at.value(), distance);
    EXPECT_LE(*known.violated_at - *known.robust_at, precision);
  }
}

TEST(Brackets, NeverProveABallThatHoldsAPlantedViolation) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblem problem(seed, {.most_inputs = 6});
    const std::vector<Rational> planted = problem.point();
    Context context(options_for(seed));
    const Value output = problem.graph->outputs.front();
    const Rational there = *evaluate(*problem.graph, planted, context)[output];
    std::vector<double> centre;
    for (const Rational& x : problem.point()) centre.push_back(round_nearest(x));
    const int power = seed % 2 == 0 ? 1 : 2;
    const NormBall ball =
        NormBall::around(centre, NormBall::around(centre, 0, power).distance(planted), power);
    const Query query{
        .graph = problem.graph,
        .violation = Formula::all({problem.box(), Formula::of({{{output, 1}}, -there})}),
        .balls = {ball}};
    const Decision decision = decide_by_method(query, context, {.work = 1e7});
    ASSERT_FALSE(decision.holds());
    ASSERT_TRUE(!decision.witness || ball.contains(decision.witness->inputs));
  }
}

// No work is enough between 0.1 and 0.7, and a limit comes as soon as a query gets much of it.
TEST(Brackets, HaveEveryEasyImprovementOfARadiusBeforeHardWork) {
  const auto graph = std::make_shared<Graph>();
  const Value input = graph->add_inputs(1).front();
  const Decide decide = [&](const Query& query, Context&, const Effort& effort) -> Decision {
    const double radius = plain_bounds(query.violation).at(input).upper;
    if (radius <= 0.1) return {};
    if (radius >= 0.7) return {.witness = Witness{.inputs = {Rational(radius)}}};
    if (effort.work > Parameters().bracket_first_round) throw Stopped(Stopped::Cause::timeout);
    return {.undecided = "hard", .out_of_work = true};
  };
  for (const std::vector<Interval>& wanted : {std::vector<Interval>{}, {Interval::point(0.5)}}) {
    Context context;
    RadiusBracket known;
    const RadiusQuery question{{graph, {}}, {0}, precision, 1e6, wanted};
    EXPECT_THROW(find_radius(question, Norm::inf, decide, context, known), Stopped);
    EXPECT_GT(known.robust_at, 0.085);
    EXPECT_LT(known.violated_at, 0.7 + 2 * precision);
  }
}

TEST(Brackets, TakeTurnsProbeByProbe) {
  std::vector<Interval> brackets(5, {0, 1});
  std::size_t probes = 0;
  narrow_brackets(brackets, precision, true, [&](std::size_t i, double threshold) {
    if (probes++ == 2 * brackets.size()) {
      for (const Interval each : brackets) EXPECT_LE(each.width(), 0.26);
    }
    (threshold < 0.3 ? brackets[i].lower : brackets[i].upper) = threshold;
    return threshold < 0.3 ? Probed::proved : Probed::found;
  });
  for (const Interval each : brackets) EXPECT_TRUE(each.contains(0.3) && each.width() <= precision);
}

TEST(Brackets, HoldEachOutputsExtremes) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblem problem(seed, {});
    const Values& outputs = problem.graph->outputs;
    Oracle oracle(*problem.graph);
    const Rational least = oracle.minimum({{outputs[0], 1}}, problem.box()).value();
    const Rational greatest = -oracle.minimum({{outputs[0], -1}}, problem.box()).value();
    const double wanted = precision * (1 + round_up(abs(least) + abs(greatest)));
    Context context(options_for(seed));
    std::vector<OutputRange> known;
    find_ranges({problem.graph, problem.box()}, sums_of({outputs[0]}), infinity, decide_by_method,
                context, known);
    ASSERT_TRUE(known.at(0).lower <= least && greatest <= known.at(0).upper);
    ASSERT_TRUE(find_ranges({problem.graph, problem.box()}, sums_of({outputs[0]}), wanted,
                            decide_by_method, context, known)
                    .holds());
    const auto [lower, lowest_seen, highest_seen, upper] = known.at(0);
    ASSERT_TRUE(lower <= least && least <= lowest_seen && lowest_seen - lower <= wanted);
    ASSERT_TRUE(highest_seen <= greatest && greatest <= upper && upper - highest_seen <= wanted);
  }
}

}  // namespace
}  // namespace provenn
