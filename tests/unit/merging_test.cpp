// Neuron merging against its meaning, in exact arithmetic.
#include <gtest/gtest.h>

#include "merging/first_abstraction.hpp"
#include "model/evaluate.hpp"
#include "provenn/error.hpp"
#include "random_problem.hpp"

namespace provenn {
namespace {

Rational output_at(const Graph& graph, const std::vector<Rational>& point) {
  Context context;
  return *evaluate(graph, point, context)[graph.outputs.front()];
}

Rational margin_of(const Formula& formula, const std::vector<std::optional<Rational>>& values) {
  if (formula.kind() == Formula::Kind::atom) {
    Rational sum = formula.atom().constant;
    for (const Term& term : formula.atom().terms) sum += term.coefficient * *values[term.value];
    return -sum;
  }
  std::vector<Rational> margins;
  for (const Formula& child : formula.children()) margins.push_back(margin_of(child, values));
  if (margins.empty()) return formula.is_true() ? 1 : -1;
  return formula.kind() == Formula::Kind::all ? std::ranges::min(margins)
                                              : std::ranges::max(margins);
}

// A random network and condition, with the condition's exact margin at some points.
struct MergingCase {
  explicit MergingCase(std::uint64_t seed) : problem(seed, {.most_layers = 4, .most_width = 6}) {
    const auto atom = [&] {
      return Formula::of({problem.terms(problem.graph->outputs), problem.decimal()});
    };
    const int shape = problem.pick(0, 3);
    condition = atom();
    if (shape >= 2) condition = Formula::all({condition, atom(), atom()});
    if (shape == 3) condition = Formula::any({condition, atom()});
    for (int i = 0; i < 6; ++i) {
      points.push_back(problem.point());
      margins.push_back(margin_of(condition, evaluate(*problem.graph, points.back(), context)));
    }
  }

  MergedNetwork network() {
    return MergedNetwork(reduce_to_one_output(*problem.graph, condition, context));
  }

  std::vector<Rational> outputs(const MergedNetwork& merged) const {
    const auto graph = merged.graph();
    std::vector<Rational> found;
    found.reserve(points.size());
    for (const auto& point : points) found.push_back(output_at(*graph, point));
    return found;
  }

  Context context;
  RandomProblem problem;
  Formula condition;
  std::vector<std::vector<Rational>> points;
  std::vector<Rational> margins;
};

TEST(Merging, TheReductionKeepsTheMarginExactly) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    MergingCase drawn(seed);
    ASSERT_EQ(drawn.outputs(drawn.network()), drawn.margins) << "seed " << seed;
  }
}

TEST(Merging, EveryMergeBoundsTheOriginal) {
  std::size_t merges = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    MergingCase drawn(seed);
    MergedNetwork network = drawn.network();
    for (auto pairs = network.best_pairs(3, drawn.context); !pairs.empty();
         pairs = network.best_pairs(3, drawn.context)) {
      for (const auto& pair : pairs) network.merge(pair);
      merges += pairs.size();
      const std::vector<Rational> outputs = drawn.outputs(network);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_GE(outputs[i], drawn.margins[i]) << "seed " << seed;
      }
    }
    MergedNetwork saturated = drawn.network();
    saturated.saturate();
    EXPECT_EQ(network.neurons(), saturated.neurons()) << "seed " << seed;
  }
  EXPECT_GT(merges, 500U);
}

TEST(Merging, RefinementNeverLoosensAndEndsAtTheOriginal) {
  std::size_t refinements = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    MergingCase drawn(seed);
    MergedNetwork network = drawn.network();
    network.saturate();
    std::vector<Rational> before = drawn.outputs(network);
    for (; !network.is_exact(); ++refinements) {
      Point spurious;
      for (const Rational& x : drawn.problem.point()) spurious.push_back(round_nearest(x));
      network.refine(spurious, drawn.problem.pick(1, 3));
      const std::vector<Rational> after = drawn.outputs(network);
      for (std::size_t i = 0; i < after.size(); ++i) {
        // Sums of weights are rounded outward anew, so the output may move by their last digits.
        std::vector<Interval> point;
        for (const Rational& x : drawn.points[i]) point.push_back(Interval::around(x));
        const auto graph = network.graph();
        const double noise =
            evaluate(*graph, std::span<const Interval>(point))[graph->outputs[0]].width();
        ASSERT_LE(after[i], before[i] + noise) << "seed " << seed;
        ASSERT_GE(after[i], drawn.margins[i]) << "seed " << seed;
      }
      before = after;
    }
    ASSERT_EQ(before, drawn.margins) << "seed " << seed;
  }
  EXPECT_GT(refinements, 300U);
}

// y = Σ outgoing · relu(incoming · x + biases), saturated.
Rational saturated_output(const std::vector<double>& incoming, const std::vector<double>& biases,
                          const std::vector<double>& outgoing, double x) {
  Graph graph;
  const Values products =
      graph.add_linear(std::make_shared<Coefficients>(incoming), graph.add_inputs(1));
  const Values sums =
      graph.add_binary(Operation::add, products, graph.add_constants(Coefficients(biases)));
  const Values y = graph.add_linear(std::make_shared<Coefficients>(outgoing), graph.add_relu(sums));
  Context context;
  MergedNetwork network(reduce_to_one_output(graph, Formula::of({{{y[0], -1}}, 0}), context));
  network.saturate();
  EXPECT_FALSE(network.is_exact());
  return output_at(*network.graph(), {x});
}

TEST(Merging, AvoidsTheKnownTraps) {
  EXPECT_GE(saturated_output({1, -1}, {0, 0}, {1, 1}, -1), 1) << "a negative input";
  EXPECT_GE(saturated_output({1, 1}, {-1, -1.25}, {1, 1}, 1.5), 0.75) << "biases must not add";
  EXPECT_GE(saturated_output({1, 1}, {1, 2}, {-1, -1}, 0), -3) << "a bias follows its own class";
  EXPECT_GE(saturated_output({1e8, 1e8}, {0, 1}, {1e8, 1e-9}, 1), Rational(1e16) + 0.1) << "scales";
}

TEST(Merging, GuidedAbstractionsStopAtAViolation) {
  std::size_t merged = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    MergingCase drawn(seed);
    Box box;
    for (std::size_t i = 0; i < drawn.problem.lower.size(); ++i) {
      box.push_back({round_up(drawn.problem.lower[i]), round_up(drawn.problem.upper[i])});
    }
    const auto first_abstraction = [&](const char* name) {
      Options options;
      options.merging.abstraction = name;
      Context context(options);
      PgdTest test(box, {}, context);
      MergedNetwork network = drawn.network();
      abstract(network, test, context);
      return network;
    };
    const auto samples = PgdTest(box, {}, drawn.context).uniform_samples();
    PgdTest test(box, {}, drawn.context);
    const PgdTest::Outcome attack = test.run(drawn.network());
    const MergedNetwork by_attack = first_abstraction("attack");
    EXPECT_TRUE(!attack.violation || by_attack.is_exact());
    const MergedNetwork by_indicators = first_abstraction("indicator");
    EXPECT_TRUE(test.violation_among(by_indicators, samples) ||
                by_indicators.neurons() == first_abstraction("saturation").neurons());
    merged += by_attack.is_exact() ? 0 : 1;
  }
  EXPECT_GT(merged, 15U);
}

TEST(Merging, SaysWhyItCannotHandleANetwork) {
  const auto graph = std::make_shared<Graph>();
  const Values y = graph->add_function(functions::tanh, graph->add_inputs(1));
  Context context;
  try {
    reduce_to_one_output(*graph, Formula::of({{{y[0], 1}}, 0}), context);
    FAIL();
  } catch (const InputError& error) {
    EXPECT_NE(std::string(error.what()).find("tanh"), std::string::npos);
  }
}

}  // namespace
}  // namespace provenn
