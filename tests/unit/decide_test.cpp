#include "search/decide.hpp"

#include <gtest/gtest.h>

#include <cfenv>

#include "model/evaluate.hpp"
#include "provenn/error.hpp"
#include "random_problem.hpp"

namespace provenn {
namespace {

Options options_for(const char* method = "auto") {
  Options options;
  options.timeout = 120;
  options.threads = 1;
  options.method = method;
  return options;
}

Decision ask(const std::shared_ptr<Graph>& graph, std::vector<Formula> conjuncts) {
  Context context(options_for());
  return decide({graph, Formula::all(std::move(conjuncts))}, context);
}

bool holds(const Decision& decision) { return decision.holds(); }

Formula at_most(Value value, const Rational& limit) { return Formula::of({{{value, 1}}, -limit}); }
Formula at_least(Value value, const Rational& limit) { return Formula::of({{{value, -1}}, limit}); }
Formula between(Value value, const Rational& low, const Rational& high) {
  return Formula::all({at_least(value, low), at_most(value, high)});
}

Values times(Graph& graph, std::vector<double> weights, const Values& operands) {
  return graph.add_linear(std::make_shared<Coefficients>(std::move(weights)), operands);
}

TEST(Decide, GivesAWitnessThatIsNoDouble) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(1);
  const Value y = graph->add_relu(times(*graph, {3}, x))[0];
  const Decision decision = ask(graph, {between(x[0], -1, 1), between(y, 1, 1)});
  ASSERT_TRUE(decision.witness);
  EXPECT_EQ(decision.witness->inputs, std::vector{Rational(1, 3)});
  EXPECT_FALSE(decision.witness->representable);
}

TEST(Decide, EndsOnATieInsideNestedDisjunctions) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(2);
  const Value y = times(*graph, {1, 1}, x)[0];
  const Formula outside = negation(between(y, 0, 2));
  const Formula ahead = Formula::of({{{y, -1}, {x[0], 1}}, 1, true});
  const Formula nested = Formula::any({Formula::all({at_most(y, 5), outside}), ahead});
  EXPECT_TRUE(ask(graph, {between(x[0], 0, 1), between(x[1], 0, 1), nested}).holds());
}

// The rotation keeps lengths nearly, but its absolute values multiply an error by 1.4 at each step.
TEST(Decide, KeepsItsPrecisionThroughADeepRecurrence) {
  for (const bool through_relus : {false, true}) {
    const auto graph = std::make_shared<Graph>();
    const Values x = graph->add_inputs(2);
    const Values lift = graph->add_constants(Coefficients(std::vector{5.0, 5.0}));
    Values state = x;
    for (int step = 0; step < 400; ++step) {
      state = times(*graph, {0.707, -0.707, 0.707, 0.707}, state);
      if (!through_relus) continue;
      const Values lifted = graph->add_relu(graph->add_binary(Operation::add, state, lift));
      state = graph->add_binary(Operation::subtract, lifted, lift);
    }
    const double highest = evaluate(*graph, std::vector{1.0, 0.0})[state[0]];
    const auto passes = [&](double limit) {
      return ask(graph, {between(x[0], 0, 1), between(x[1], 0, 1), at_least(state[0], limit)});
    };
    EXPECT_EQ(passes(highest + 1e-3).method, "bounds");
    EXPECT_TRUE(passes(highest + 1e-3).holds());
    EXPECT_TRUE(passes(highest - 1e-3).witness);
  }
}

// Such a network is attacked on tensors first.
TEST(Decide, AnswersOnAWideDenseNetwork) {
  std::mt19937 random(1);
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(120);
  Values layer = x;
  for (const std::size_t size : {260, 260, 1}) {
    std::vector<double> weights(size * layer.size());
    for (double& weight : weights) weight = static_cast<double>(random() % 9) / 256;
    layer = graph->add_relu(times(*graph, weights, layer));
  }
  // No weight is negative, so the output is highest in this corner.
  const double highest = evaluate(*graph, std::vector(x.size(), 1.0))[layer[0]];
  const auto passes = [&](double limit) {
    std::vector<Formula> conjuncts{at_least(layer[0], limit)};
    for (const Value input : x) conjuncts.push_back(between(input, -1, 1));
    return ask(graph, conjuncts);
  };
  EXPECT_TRUE(passes(0.5 * highest).witness);
  EXPECT_TRUE(passes(highest).witness);
  EXPECT_TRUE(passes(1.001 * highest).holds());
}

TEST(Decide, LosesNoneOfManyRegionsOnSeveralThreads) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(1);
  const Value y = graph->add_relu(times(*graph, {3}, x))[0];
  Options options = options_for();
  options.threads = 4;
  constexpr int regions = 40;
  for (int unsafe = 0; unsafe <= regions; ++unsafe) {
    std::vector<Formula> cases;
    for (int i = 0; i < regions; ++i) {
      const int limit = 3 * i + (i == unsafe ? 2 : 4);
      cases.push_back(Formula::all({between(x[0], i, i + 1), at_least(y, limit)}));
    }
    Context context(options);
    const Decision decision = decide({graph, Formula::any(cases)}, context);
    ASSERT_EQ(decision.holds(), unsafe == regions);
    if (unsafe == regions) continue;
    ASSERT_TRUE(decision.witness);
    EXPECT_GT(decision.witness->inputs[0], unsafe);
    EXPECT_LE(decision.witness->inputs[0], unsafe + 1);
  }
}

TEST(Decide, SaysWhenItsWorkIsSpent) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(6);
  std::vector<Formula> conjuncts;
  Atom differs{{}, Rational(1, 100)};
  for (const Value input : x) {
    conjuncts.push_back(between(input, -1, 1));
    differs.terms.push_back(
        {graph->add_function(functions::sin, times(*graph, {9}, {input}))[0], 1});
    differs.terms.push_back(
        {graph->add_function(functions::sin, times(*graph, {-9}, {input}))[0], 1});
  }
  conjuncts.push_back(Formula::of(differs));
  Context context(options_for());
  const Decision decision = decide({graph, Formula::all(conjuncts)}, context, {.work = 1e6});
  EXPECT_TRUE(decision.out_of_work);
  EXPECT_FALSE(decision.holds());
  EXPECT_GT(decision.work, 1e6);
}

TEST(Decide, FindsBoundsThatOnlyAPolytopeImplies) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(2);
  std::vector<Formula> diamond;
  for (const int a : {-1, 1}) {
    for (const int b : {-1, 1}) diamond.push_back(Formula::of({{{x[0], a}, {x[1], b}}, -3}));
  }
  const Value y = graph->add_relu(times(*graph, {2, 1}, x))[0];
  EXPECT_TRUE(ask(graph, {Formula::all(diamond), at_least(y, 6)}).witness);
  EXPECT_TRUE(holds(ask(graph, {Formula::all(diamond), negation(at_most(y, 6))})));
  diamond.pop_back();
  diamond.push_back(at_least(y, 1000));
  EXPECT_TRUE(ask(graph, diamond).witness);
}

// As a disjunctive normal form this would have 2^40 cases.
TEST(Decide, DoesNotExpandALargeFormula) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(40);
  const Value y = times(*graph, std::vector<double>(40, 1), graph->add_relu(x))[0];
  std::vector<Formula> gaps;
  for (const Value input : x)
    gaps.push_back(Formula::any({between(input, -2, -1), between(input, 1, 2)}));
  EXPECT_TRUE(holds(ask(graph, {Formula::all(gaps), at_least(y, 81)})));
  EXPECT_TRUE(ask(graph, {Formula::all(gaps), at_least(y, 79)}).witness);
  EXPECT_TRUE(ask(graph, {Formula::all(gaps), between(y, 20, 21)}).witness);
}

TEST(Decide, HandlesValuesBeyondTheRangeOfDoubles) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(1);
  Values y = x;
  for (const int exponent : {900, 900, -900, -900}) {
    y = graph->add_relu(times(*graph, {std::ldexp(1.0, exponent)}, y));
  }
  EXPECT_TRUE(ask(graph, {between(x[0], -1, 1), at_least(y[0], 1)}).witness);
  EXPECT_TRUE(holds(ask(graph, {between(x[0], -1, 1), negation(at_most(y[0], 1))})));
}

TEST(Decide, NeverCallsAnUndefinedNetworkSafe) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(1);
  const Value y =
      graph->add_function(functions::tanh, graph->add_function(functions::reciprocal, x))[0];
  const Decision decision = ask(graph, {between(x[0], -1, 1), at_least(y, 2)});
  EXPECT_FALSE(decision.witness);
  EXPECT_NE(decision.undecided.find("divide by zero"), std::string::npos);
  EXPECT_TRUE(holds(ask(graph, {between(x[0], Rational(1, 1000), 1), at_least(y, 2)})));
}

TEST(Decide, KeepsTheCallersRoundingMode) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(1);
  std::fesetround(FE_UPWARD);
  const Decision decision = ask(graph, {between(x[0], 0, 1)});
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(decision.witness);
  EXPECT_EQ(mode, FE_UPWARD);
}

// Z3 cannot follow smooth functions, and is slow on more than a dozen ReLUs. So here the best of
// many samples is planted: a threshold that it passes must never be called safe.
class Planted : public testing::TestWithParam<const char*> {};

TEST_P(Planted, WitnessIsNeverLost) {
  int found = 0;
  int proved = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblem problem(
        seed, {.most_inputs = 3, .most_layers = 3, .most_width = 8, .smooth = seed % 3 != 0});
    const Value output = problem.graph->outputs[0];
    Interval seen{infinity, -infinity};
    for (int sample = 0; sample < 300; ++sample) {
      std::vector<Interval> point;
      for (const Rational& x : problem.point()) point.push_back(Interval::around(x));
      const Interval value = evaluate(*problem.graph, point)[output];
      seen = hull(seen, Interval::point(value.upper));
    }
    if (!(seen.magnitude() < 1e3) || seen.width() < 1e-3) continue;
    const auto below = [&](double threshold) {
      Options options = options_for(GetParam());
      options.timeout = 1;  // A few of these are very hard, and no answer is no wrong answer.
      Context context(options);
      try {
        return decide({problem.graph, Formula::all({problem.box(), at_most(output, threshold)})},
                      context);
      } catch (const Stopped& stop) {
        return Decision{.undecided = stop.what()};
      }
    };
    const Decision planted = below(seen.lower + 1e-6 * seen.width());
    ASSERT_FALSE(holds(planted));
    found += static_cast<int>(planted.witness.has_value());
    proved += static_cast<int>(holds(below(seen.lower - 0.2 * seen.width())));
  }
  EXPECT_GT(found, 25);
  EXPECT_GT(proved, 20);
}

INSTANTIATE_TEST_SUITE_P(Methods, Planted, testing::Values("input-split", "neuron-split"));

TEST(Decide, RepeatsItsWorkOnOneThread) {
  std::uint64_t most_nodes = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    RandomProblem problem(seed,
                          {.most_inputs = 4, .most_layers = 3, .most_width = 30, .smooth = false});
    const Value output = problem.graph->outputs[0];
    double highest = -infinity;
    for (int sample = 0; sample < 50; ++sample) {
      std::vector<double> point;
      for (const Rational& x : problem.point()) point.push_back(x.get_d());
      highest = std::max(highest, evaluate(*problem.graph, point)[output]);
    }
    const Query query{
        problem.graph,
        Formula::all({problem.box(), at_least(output, highest + 0.1 * std::abs(highest))})};
    Context first(options_for());
    Context second(options_for());
    ASSERT_EQ(holds(decide(query, first)), holds(decide(query, second)));
    ASSERT_EQ(first.statistics(), second.statistics());
    most_nodes = std::max(most_nodes, first.progress().nodes);
  }
  EXPECT_GT(most_nodes, 10);
}

}  // namespace
}  // namespace provenn
