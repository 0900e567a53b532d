// The strategy seldom needs its heavier searches on networks small enough for a test, and an attack
// usually finds a counterexample first. So these tests call each search by itself.
#include <gtest/gtest.h>

#include "base/parameters.hpp"
#include "bounds/condense.hpp"
#include "model/evaluate.hpp"
#include "random_problem.hpp"
#include "search/input_split.hpp"
#include "search/lp_split.hpp"
#include "search/neuron_split.hpp"
#include "search/tighten.hpp"

namespace provenn {
namespace {

// A query that asks for several outputs near their values at one point. That leaves a sliver of
// counterexamples, which attacks miss and a wrong bound cuts off. With `gap`, it leaves none.
struct Sliver {
  Sliver(std::uint64_t seed, bool gap)
      : drawn(seed, {.most_inputs = 3, .most_layers = 3, .most_width = 6, .smooth = false}) {
    if (seed % 5 < 2) parameters.lp_dense_rows = 0;  // Every LP then goes to Clp.
    const Graph& graph = *drawn.graph;
    const std::vector<Rational> point = drawn.point();
    const auto values = evaluate(graph, point, context);
    std::vector<Formula> conjuncts{drawn.box()};
    for (const Value output : graph.outputs) {
      const Rational value = values[output].value_or(0);
      const Rational margin = (abs(value) + 1) / 1'000'000;
      conjuncts.push_back(Formula::of({{{output, 1}}, -value - margin}));
      conjuncts.push_back(
          Formula::any({Formula::of({{{output, -1}}, value + (gap ? 2 : -1) * margin}),
                        Formula::of({{{output, -1}}, value + 1000 * margin})}));
    }
    query = {drawn.graph, Formula::all(conjuncts)};
    region = find_regions(query, context).at(0);
    problem.emplace(query, region, findings, context);
    auto condensed =
        condense(graph, problem->box, problem->free, problem->goal.atoms(), context).value();
    problem->root = {std::make_shared<const Skeleton>(std::move(condensed.skeleton)),
                     Goal::Open(problem->goal.parts().size(), 1)};
  }

  RandomProblem drawn;
  Parameters parameters;
  Context context{{}, parameters};
  Query query;
  Region region;
  Findings findings;
  std::optional<Problem> problem;
};

using Factory = std::unique_ptr<Search> (*)(const Problem&, const Case&);
class EachSearch : public testing::TestWithParam<Factory> {};

TEST_P(EachSearch, FindsASliverAndProvesAGap) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    for (const bool gap : {false, true}) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", gap " << gap);
      Sliver sliver(seed, gap);
      std::optional<Case> start = sliver.problem->root;
      Deductions unwanted = sliver.problem->deductions();
      if (seed % 3 != 0) start = tighten(*sliver.problem, *start, 10, 1, unwanted);
      if (start) {
        const auto search = GetParam()(*sliver.problem, *start);
        search->run(infinity, 1 + seed % 2);
        ASSERT_FALSE(search->gave_up());
        ASSERT_TRUE(!gap || (search->finished() && search->proved() > 1 - 1e-9));
      }
      ASSERT_EQ(sliver.findings.has_witness(), !gap);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Searches, EachSearch,
                         testing::Values(
                             input_split, lp_split, +[](const Problem& problem, const Case& start) {
                               return neuron_split(problem, start, relax_skeleton(*start.skeleton));
                             }));

}  // namespace
}  // namespace provenn
