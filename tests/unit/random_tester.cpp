// Small random queries, with thresholds at and around the true optimum, against Z3 in exact
// arithmetic. PROVENN_SEED and PROVENN_ROUNDS choose which; `scripts/mutants` shows that this test
// can fail.
#include <gtest/gtest.h>
#include <z3++.h>

#include <cstdlib>
#include <string>

#include "model/evaluate.hpp"
#include "random_problem.hpp"
#include "search/decide.hpp"

namespace provenn {
namespace {

class Oracle {
 public:
  explicit Oracle(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      for (std::size_t i = 0; i < node.size; ++i) values_.push_back(encode(node, i));
    }
  }

  bool satisfiable(const Formula& formula) {
    z3::solver solver(z3_, z3::solver::simple());
    solver.add(encode(formula));
    const z3::check_result result = solver.check();
    EXPECT_NE(result, z3::unknown);
    return result == z3::sat;
  }

  /// The least value of a sum where the formula holds; nothing if it is not attained.
  std::optional<Rational> minimum(const std::vector<Term>& terms, const Formula& formula) {
    z3::optimize optimizer(z3_);
    optimizer.add(encode(formula));
    const auto objective = optimizer.minimize(sum(terms));
    std::string text;
    if (optimizer.check() != z3::sat || !optimizer.lower(objective).is_numeral(text)) return {};
    return Rational(text);
  }

  bool holds_at(const Formula& formula, const Graph& graph, const std::vector<Rational>& inputs) {
    z3::expr_vector names(z3_);
    z3::expr_vector numbers(z3_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      names.push_back(values_[graph.inputs()[i]]);
      numbers.push_back(number(inputs[i]));
    }
    return encode(formula).substitute(names, numbers).simplify().is_true();
  }

 private:
  z3::expr number(const Rational& value) { return z3_.real_val(value.get_str().c_str()); }

  z3::expr sum(const std::vector<Term>& terms) {
    z3::expr total = number(0);
    for (const Term& term : terms) total = total + number(term.coefficient) * values_[term.value];
    return total;
  }

  z3::expr encode(const Node& node, std::size_t i) {
    if (node.operation == Operation::input) {
      return z3_.real_const(std::to_string(values_.size()).c_str());
    }
    if (node.operation == Operation::constant) return number(node.coefficients->exact(i));
    if (node.operation == Operation::linear) {
      std::vector<Term> terms;
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        terms.push_back({node.left[k], node.coefficients->exact(i * node.left.size() + k)});
      }
      return sum(terms);
    }
    const z3::expr left = values_[node.left[i]];
    const z3::expr right = values_[node.right[i]];
    if (node.operation == Operation::add) return left + right;
    if (node.operation == Operation::divide) return left / right;
    return z3::ite(node.operation == Operation::maximum ? left > right : left < right, left, right);
  }

  z3::expr encode(const Formula& formula) {
    if (formula.kind() == Formula::Kind::atom) {
      const z3::expr total = sum(formula.atom().terms) + number(formula.atom().constant);
      return formula.atom().strict ? total < 0 : total <= 0;
    }
    z3::expr_vector children(z3_);
    for (const Formula& child : formula.children()) children.push_back(encode(child));
    return formula.kind() == Formula::Kind::all ? z3::mk_and(children) : z3::mk_or(children);
  }

  z3::context z3_;
  std::vector<z3::expr> values_;
};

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

class RandomTester : public testing::TestWithParam<const char*> {};

TEST_P(RandomTester, AgreesWithZ3) {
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
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", question " << violated + held);
      Options options;
      options.timeout = 10;
      options.threads = problem.pick(1, 2);
      options.seed = seed;
      options.method = GetParam();
      Context context(options);
      Decision decision;
      ASSERT_NO_THROW(decision = decide({problem.graph, formula}, context));
      ASSERT_EQ(decision.undecided, "");
      ASSERT_EQ(decision.witness.has_value(), oracle.satisfiable(formula)) << "wrong verdict";
      if (decision.witness) {
        ASSERT_TRUE(oracle.holds_at(formula, *problem.graph, decision.witness->inputs));
      }
      ++(decision.witness ? violated : held);
    }
  }
  EXPECT_GT(violated, rounds);
  EXPECT_GT(held, rounds);
}

INSTANTIATE_TEST_SUITE_P(Methods, RandomTester, testing::Values("auto", "neuron-split"));

}  // namespace
}  // namespace provenn
