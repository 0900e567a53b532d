// Small random queries, with thresholds at and around the true optimum, against Z3 in exact
// arithmetic. PROVENN_SEED and PROVENN_ROUNDS choose which; `scripts/mutants` shows that this test
// can fail.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "memory_proof.hpp"
#include "merging/cleverest.hpp"
#include "model/evaluate.hpp"
#include "random_problem.hpp"
#include "z3_oracle.hpp"

namespace provenn {
namespace {

// An atom, or an equation, that passes through the network's value at some point of the box.
Formula random_comparison(RandomProblem& problem) {
  const Graph& graph = *problem.graph;
  Context context;
  const auto values = evaluate(graph, problem.point(), context);
  Atom atom{problem.terms(problem.pick(0, 2) == 0 ? graph.inputs() : graph.outputs), 0};
  for (const Term& term : atom.terms) {
    atom.constant -= term.coefficient * values[term.value].value_or(0);
  }
  if (problem.pick(0, 7) == 0) {
    Atom opposite = negation(atom);
    opposite.strict = false;
    return Formula::all({Formula::of(atom), Formula::of(opposite)});
  }
  atom.strict = problem.pick(0, 3) == 0;
  return Formula::of(atom);
}

Formula random_formula(RandomProblem& problem, int depth) {
  if (depth == 0) return random_comparison(problem);
  std::vector<Formula> children;
  for (int count = problem.pick(2, 3); count > 0; --count) {
    children.push_back(random_formula(problem, problem.pick(0, depth - 1)));
  }
  const Formula joined = problem.pick(0, 1) == 0 ? Formula::all(children) : Formula::any(children);
  return problem.pick(0, 5) == 0 ? negation(joined) : joined;
}

std::vector<Formula> questions(RandomProblem& problem, Oracle& oracle) {
  Formula setting = problem.box();
  if (problem.pick(0, 1) == 0) {
    setting = Formula::all({setting, random_formula(problem, problem.pick(0, 3))});
  }
  std::vector<Formula> formulas{setting};
  const std::vector<Term> objective = problem.terms(problem.graph->outputs);
  const auto optimum = oracle.minimum(objective, setting);
  if (!optimum) return formulas;
  const auto below = [&](const Rational& threshold, bool strict) {
    formulas.push_back(Formula::all({setting, Formula::of({objective, -threshold, strict})}));
  };
  below(*optimum, false);
  below(*optimum, true);
  const Rational step = (abs(*optimum) + 1) * std::ldexp(1.0, -problem.pick(2, 70));
  below(*optimum + step, true);
  below(*optimum - step, false);
  return formulas;
}

TEST(RandomTester, AgreesWithZ3) {
  const char* wanted = std::getenv("PROVENN_ROUNDS");
  const std::uint64_t rounds = wanted != nullptr ? std::stoull(wanted) : 300;
  const char* seeded = std::getenv("PROVENN_SEED");
  const std::uint64_t first_seed = seeded != nullptr ? std::stoull(seeded) : 0;
  std::uint64_t violated = 0;
  std::uint64_t held = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    RandomProblem problem(seed, {});
    Oracle oracle(*problem.graph);
    for (const Formula& formula : questions(problem, oracle)) {
      const bool satisfiable = oracle.satisfiable(formula);
      for (const char* method : {"auto", "neuron-split", seed % 2 == 0 ? "cleverest" : "cegar"}) {
        SCOPED_TRACE(testing::Message()
                     << method << ", seed " << seed << ", question " << violated + held);
        Options options;
        options.timeout = 60;
        options.threads = problem.pick(1, 2);
        options.seed = seed;
        options.method = method;
        options.merging.abstraction = std::array{"saturation", "indicator", "attack"}[seed % 3];
        Context context(options);
        Decision decision;
        ASSERT_NO_THROW(decision = decide_by_method({problem.graph, formula}, context));
        ASSERT_EQ(decision.undecided, "");
        ASSERT_EQ(decision.witness.has_value(), satisfiable) << "wrong verdict";
        if (satisfiable) {
          ASSERT_TRUE(oracle.holds_at(formula, *problem.graph, decision.witness->inputs));
        }
        // A proof changes how the formula is laid out, so the question is asked again with one.
        MemoryProof proof;
        ASSERT_NO_THROW(decision =
                            decide_by_method({problem.graph, formula}, context, {.proof = &proof}));
        ASSERT_EQ(decision.holds(), !satisfiable) << "wrong verdict";
        if (!satisfiable) {
          EXPECT_EQ(proof.rejection(*problem.graph, formula), "") << "rejected proof";
        }
      }
      ++(satisfiable ? violated : held);
    }
  }
  EXPECT_GT(violated, rounds);
  EXPECT_GT(held, rounds);
}

}  // namespace
}  // namespace provenn
