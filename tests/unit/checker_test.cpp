// The checker must reject whatever does not prove its question.
#include <gtest/gtest.h>

#include "memory_proof.hpp"
#include "model/evaluate.hpp"
#include "random_problem.hpp"
#include "search/decide.hpp"
#include "z3_oracle.hpp"

namespace provenn {
namespace {

// A random network whose first output is proved to stay above a threshold just below its minimum.
struct ProvedCase {
  explicit ProvedCase(std::uint64_t seed) : problem(seed, {.most_width = 5}) {
    least = Oracle(*problem.graph).minimum({{output(), 1}}, problem.box()).value();
    gap = (abs(least) + 1) * std::ldexp(1.0, -problem.pick(3, 60));
    formula = at_most(least - gap);
    Options options;
    options.threads = 1;
    options.method = seed % 2 == 0 ? "auto" : "neuron-split";
    Context context(options);
    EXPECT_TRUE(decide({problem.graph, formula}, context, {.proof = &proof}).holds());
    EXPECT_EQ(proof.rejection(*problem.graph, formula), "");
  }

  Value output() const { return problem.graph->outputs.front(); }
  Formula at_most(const Rational& threshold) const {
    return Formula::all({problem.box(), Formula::of({{{output(), 1}}, -threshold})});
  }

  RandomProblem problem;
  Rational least;
  Rational gap;
  Formula formula;
  MemoryProof proof;
};

// The same graph with one constant moved.
Graph with_moved_constant(const Graph& graph, Value moved, const Rational& by) {
  Graph changed;
  for (const Node& node : graph.nodes()) {
    if (node.operation == Operation::input) {
      changed.add_inputs(node.size);
    } else if (node.operation == Operation::linear) {
      changed.add_linear(node.coefficients, node.left);
    } else if (node.operation != Operation::constant) {
      changed.add_binary(node.operation, node.left, node.right);
    } else {
      std::vector<Rational> constants;
      constants.reserve(node.size);
      for (Value i = 0; i < node.size; ++i) {
        constants.emplace_back(node.coefficients->exact(i) + (node.first + i == moved ? by : 0));
      }
      changed.add_constants(Coefficients(std::move(constants)));
    }
  }
  return changed;
}

TEST(Checker, RejectsAProofForAThresholdThatIsMet) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const ProvedCase proved(seed);
    EXPECT_NE(proved.proof.rejection(*proved.problem.graph, proved.at_most(proved.least)), "")
        << seed;
  }
}

TEST(Checker, RejectsAProofForAChangedNetworkThatFails) {
  std::size_t failing = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    ProvedCase proved(seed);
    for (const Node& node : proved.problem.graph->nodes()) {
      if (node.operation != Operation::constant) continue;
      const Graph changed = with_moved_constant(*proved.problem.graph, node.first, proved.gap * -2);
      if (!Oracle(changed).satisfiable(proved.formula)) continue;
      ++failing;
      EXPECT_NE(proved.proof.rejection(changed, proved.formula), "") << seed;
    }
  }
  EXPECT_GT(failing, 30U);
}

TEST(Checker, RejectsAProofWithARecordDroppedOrCutShort) {
  for (std::uint64_t seed = 0; seed < 60; seed += 2) {
    ProvedCase proved(seed);
    const auto whole = proved.proof.records;
    for (const auto& [record, steps] : whole) {
      proved.proof.records[record].pop_back();
      EXPECT_NE(proved.proof.rejection(*proved.problem.graph, proved.formula), "") << seed;
      proved.proof.records.erase(record);
      EXPECT_NE(proved.proof.rejection(*proved.problem.graph, proved.formula), "") << seed;
      proved.proof.records = whole;
    }
    const std::string file = proved.proof.bytes();
    for (std::size_t length = 0; length < file.size(); length += 1 + length / 8) {
      EXPECT_THROW(Proof(std::string_view(file).substr(0, length)), Rejection);
    }
  }
}

// A mutant of a true proof may be true as well, so these are offered for a false property.
TEST(Checker, NoMutantProvesWhatIsFalse) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    ProvedCase proved(seed);
    const Formula met = proved.at_most(proved.least);
    const auto whole = proved.proof.records;
    for (int round = 0; round < 100; ++round) {
      for (int changes = proved.problem.pick(1, 3); changes > 0; --changes) {
        const auto pick = [&](std::size_t size) {
          return proved.problem.pick(0, static_cast<int>(size) - 1);
        };
        std::string& steps = std::next(proved.proof.records.begin(), pick(whole.size()))->second;
        char& byte = steps[pick(steps.size())];
        byte = static_cast<char>(round % 2 == 0 ? byte ^ (1 << pick(8)) : pick(13));
      }
      ASSERT_NE(proved.proof.rejection(*proved.problem.graph, met), "") << seed;
      proved.proof.records = whole;
    }
  }
}

// relu(x) - x/2 >= 0.75 has no solution in [-1, 1], as each side of a split at 0 shows.
std::string rejection_of_split_at(double at, double multiplier = 1) {
  Graph graph;
  const Value x = graph.add_inputs(1).front();
  const Value y = graph.add_relu({x}).front();
  const Formula formula = Formula::all({Formula::of({{{x, 1}}, -1}), Formula::of({{{x, -1}}, -1}),
                                        Formula::of({{{y, -1}, {x, 0.5}}, 0.75})});
  ProofBytes steps;
  steps.step(ProofStep::limits);
  steps.step(ProofStep::ranges);
  for (const Interval range : {Interval{-1, 1}, {0, 0}, {-1, 1}, {0, 1}}) steps.interval(range);
  steps.step(ProofStep::split_input);
  steps.count(0);
  steps.real(at);
  steps.count(0);
  for (const Interval side : {Interval{-1, 1e-9}, {-1e-9, 1}}) {
    steps.step(ProofStep::bounds);
    steps.count(y);
    steps.interval(side);
    steps.step(ProofStep::clip);
    steps.count(1);
    steps.count(3);
    steps.real(multiplier);
    steps.step(ProofStep::closed);
  }
  MemoryProof proof;
  proof.write(first_record, steps.bytes);
  return proof.rejection(graph, formula);
}

TEST(Checker, RejectsAMovedSplitAndNamesTheStep) {
  EXPECT_EQ(rejection_of_split_at(0), "");
  EXPECT_EQ(rejection_of_split_at(0.25),
            "record 0, step 4 (bounds): the upper bound 1e-09 at value 2 does not follow");
  EXPECT_NE(rejection_of_split_at(-0.25), "");
  EXPECT_NE(rejection_of_split_at(0, -1), "");
}

// Whether weight · x - x, for x in [1, 2], is accepted to lie within `radius` of zero.
bool accepts_difference_within(const Coefficients& weight_and_minus_one, double radius) {
  Graph graph;
  const Value x = graph.add_inputs(1).front();
  const Value y =
      graph.add_linear(std::make_shared<Coefficients>(weight_and_minus_one), {x, x}).front();
  const Formula formula = Formula::all(
      {Formula::of({{{x, 1}}, -2}), Formula::of({{{x, -1}}, 1}), Formula::of({{{y, -1}}, 1})});
  ProofBytes steps;
  steps.step(ProofStep::limits);
  steps.step(ProofStep::ranges);
  steps.interval({1, 2});
  steps.interval({-radius, radius});
  steps.step(ProofStep::closed);
  MemoryProof proof;
  proof.write(first_record, steps.bytes);
  return proof.rejection(graph, formula).empty();
}

TEST(Checker, ThePrecisePassSeesPastDoublesButNotPastTheExactWeights) {
  EXPECT_TRUE(accepts_difference_within(Coefficients(std::vector{1.0, -1.0}), 0x1p-57));
  const Coefficients nearly_one(std::vector<Rational>{1 + Rational(0x1p-55), -1});
  EXPECT_FALSE(accepts_difference_within(nearly_one, 0x1p-57));
  EXPECT_TRUE(accepts_difference_within(nearly_one, 0x1p-48));
}

// Each range in this chain takes a pass to its start, so the one step would take many minutes.
TEST(Checker, ALimitEndsALongStep) {
  Graph graph;
  const Value x = graph.add_inputs(1).front();
  ProofBytes steps;
  steps.step(ProofStep::limits);
  steps.step(ProofStep::ranges);
  steps.interval({0, 1});
  Value last = x;
  for (int link = 0; link < 100'000; ++link) {
    last = graph.add_binary(Operation::add, {last}, {x}).front();
    last = graph.add_binary(Operation::subtract, {last}, {x}).front();
    steps.interval({-0.5, 2.5});
    steps.interval({-0.5, 1.5});
  }
  const Formula formula = Formula::all({Formula::of({{{x, 1}}, -1}), Formula::of({{{x, -1}}, 0})});
  MemoryProof written;
  written.write(first_record, steps.bytes);
  const std::string bytes = written.bytes();
  Proof proof(bytes);
  Options options;
  options.timeout = 0.3;
  Context context(options);
  EXPECT_THROW(checker::check_query(graph, formula, proof, first_record, context), Stopped);
}

// Large enough for tightening, the LP and the ascent to close the branches.
TEST(Checker, AcceptsTheProofsOfWideNetworks) {
  std::uint64_t tightenings = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    RandomProblem problem(
        seed, {.most_inputs = 12, .most_layers = 4, .most_width = 40, .floats_only = true});
    Rational lowest = 1e30;
    Options options;
    options.method = "neuron-split";
    options.threads = 2;
    options.timeout = 20;
    Context context(options);
    const Value output = problem.graph->outputs.front();
    for (int round = 0; round < 6; ++round) {
      const Formula formula = Formula::all({problem.box(), Formula::of({{{output, 1}}, -lowest})});
      MemoryProof proof;
      const Decision decision = decide({problem.graph, formula}, context,
                                       {.work = 2e8, .any_witness = true, .proof = &proof});
      if (decision.holds()) {
        ASSERT_EQ(proof.rejection(*problem.graph, formula), "") << seed;
      }
      if (!decision.witness) break;
      lowest = *evaluate(*problem.graph, decision.witness->inputs, context)[output];
      lowest -= (abs(lowest) + 1) / 8;
    }
    tightenings += context.statistics()["tightenings"];
  }
  EXPECT_GT(tightenings, 5U);
}

}  // namespace
}  // namespace provenn
