// Queries with integer inputs, against trying every integer.
#include <gtest/gtest.h>

#include <array>

#include "base/parameters.hpp"
#include "model/evaluate.hpp"
#include "provenn/error.hpp"
#include "random_problem.hpp"
#include "search/decide.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

constexpr int reach = 5;

Formula in_range(Value input, const Rational& lower, const Rational& upper) {
  return within(input, {{{lower}}, {{upper}}});
}

// Thresholds are values at points between the integers, or at integers, where they make ties. So
// many queries have real counterexamples and no others.
Query draw_query(RandomProblem& problem, bool is_mixed) {
  Context context;
  const Graph& graph = *problem.graph;
  Query query{problem.graph, {}};
  std::vector<Formula> parts;
  std::vector<Rational> point;
  for (const Value input : graph.inputs()) {
    query.is_integer.push_back(!is_mixed || input != graph.inputs().back());
    const Rational lower = Rational(problem.pick(-2 * reach, 0)) / 2;
    const Rational upper = Rational(problem.pick(0, 2 * reach)) / 2;
    parts.push_back(within(input, {{{lower, problem.pick(0, 3) == 0}}, {{upper}}}));
    point.emplace_back(lower + (upper - lower) * problem.pick(0, 4) / 4);
  }
  const auto values = evaluate(graph, point, context);
  const auto band = [&](const Values& among) {
    Atom atom{problem.terms(among), 0, problem.pick(0, 3) == 0};
    for (const auto& [value, coefficient] : atom.terms)
      atom.constant -= coefficient * *values[value];
    if (problem.pick(0, 2) == 0) return Formula::of(atom);
    Atom below = atom;
    below.constant += Rational(problem.pick(0, 3)) / 16;
    below.strict = true;
    return Formula::all({Formula::of(atom), Formula::of(negation(below))});
  };
  parts.push_back(band(graph.outputs));
  if (problem.pick(0, 2) == 0)
    parts.push_back(Formula::any({band(graph.outputs), band(graph.outputs)}));
  if (problem.pick(0, 2) == 0) parts.push_back(band(graph.inputs()));
  query.violation = Formula::all(std::move(parts));
  return query;
}

// Tries each value of the integer inputs from the given one on. A real input that remains is left
// to a query over the reals, which the other tests check against Z3.
bool has_counterexample(const Query& query, std::vector<Rational> fixed, Context& context) {
  const Values& inputs = query.graph->inputs();
  if (fixed.size() == inputs.size()) return replay(query, fixed, context).has_value();
  if (!query.is_integer[fixed.size()]) {
    std::vector<Formula> parts{query.violation};
    for (std::size_t i = 0; i < fixed.size(); ++i)
      parts.push_back(in_range(inputs[i], fixed[i], fixed[i]));
    return !decide({query.graph, Formula::all(parts)}, context, {.threads = 1, .any_witness = true})
                .holds();
  }
  for (fixed.emplace_back(-reach); fixed.back() <= reach; ++fixed.back()) {
    if (has_counterexample(query, fixed, context)) return true;
  }
  return false;
}

TEST(IntegerInputs, AgreeWithEnumeration) {
  int violated = 0;
  int only_over_reals = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    RandomProblem problem(seed, {});
    const Query query = draw_query(problem, seed % 4 == 0);
    Context plain;
    const bool expected = has_counterexample(query, {}, plain);

    Options options;
    options.threads = seed % 7 == 0 ? 2 : 1;
    options.method = std::array{"auto", "input-split", "neuron-split"}[seed % 3];
    const Parameters parameters = seed % 5 < 2 ? Parameters() : Parameters::drawn(seed);
    Context context(options, parameters);
    const Decision decision = decide(query, context);
    ASSERT_EQ(decision.undecided, "");
    ASSERT_EQ(decision.witness.has_value(), expected);
    for (std::size_t i = 0; expected && i < query.is_integer.size(); ++i) {
      ASSERT_TRUE(!query.is_integer[i] || decision.witness->inputs[i].get_den() == 1);
    }
    violated += expected ? 1 : 0;
    if (expected) continue;
    const Query relaxed{query.graph, query.violation};
    only_over_reals += decide(relaxed, plain, {.threads = 1, .any_witness = true}).holds() ? 0 : 1;
  }
  EXPECT_GT(violated, 100);
  EXPECT_GT(only_over_reals, 100);
}

// The one integer with 7 x near the target lies in a range that is far too wide to list.
TEST(IntegerInputs, FindTheOnlyIntegerOfAWideRange) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(1);
  const Value y = graph->add_relu(x).front();
  for (const int offset : {0, 1}) {
    const Rational target = Rational("7000000000007") + offset;
    const Formula near = in_range(y, (2 * target - 1) / 14, (2 * target + 1) / 14);
    Context context;
    const Decision decision =
        decide({.graph = graph,
                .violation = Formula::all({in_range(x[0], -1e18, 1e18), near}),
                .is_integer = {true}},
               context);
    ASSERT_EQ(decision.undecided, "");
    ASSERT_EQ(decision.holds(), offset == 1);
    if (offset == 1) continue;
    EXPECT_EQ(decision.witness->inputs[0], target / 7);
  }
}

// 1 / (x - 1/2) has no bound over the reals, and is between -2 and 2 at the integers.
TEST(IntegerInputs, LeaveOutAPoleBetweenThem) {
  const auto graph = std::make_shared<Graph>();
  const Values x = graph->add_inputs(1);
  const auto constant = [&](const Rational& value) {
    return graph->add_constants(Coefficients(std::vector{value}));
  };
  const Values shifted = graph->add_binary(Operation::subtract, x, constant(Rational(1, 2)));
  const Value y = graph->add_binary(Operation::divide, constant(1), shifted).front();
  for (const int least : {1, 3}) {
    Context context;
    const Formula violation =
        Formula::all({in_range(x[0], -9, 9), Formula::of({{{y, -1}}, least})});
    const Decision decision =
        decide({.graph = graph, .violation = violation, .is_integer = {true}}, context);
    ASSERT_EQ(decision.undecided, "");
    EXPECT_EQ(decision.holds(), least == 3);
  }
}

TEST(IntegerInputs, HaveNoProof) {
  RandomProblem problem(0, {});
  Context context;
  EXPECT_THROW(find_regions(draw_query(problem, false), context, true), InputError);
}

}  // namespace
}  // namespace provenn
