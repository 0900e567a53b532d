// Small random queries, with thresholds at and around the true optimum, against Z3 in exact
// arithmetic. PROVENN_SEED and PROVENN_ROUNDS choose which; `scripts/mutants` shows that this test
// can fail.
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <string>

#include "base/parameters.hpp"
#include "image_question.hpp"
#include "memory_proof.hpp"
#include "merging/cleverest.hpp"
#include "model/evaluate.hpp"
#include "random_problem.hpp"
#include "random_regions.hpp"
#include "search/planted_witness.hpp"
#include "simulated_gpu.hpp"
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

std::uint64_t from_environment(const char* name, std::uint64_t usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : usual;
}
const std::uint64_t rounds = from_environment("PROVENN_ROUNDS", 300);
const std::uint64_t first_seed = from_environment("PROVENN_SEED", 0);

Options options_for(std::uint64_t seed, int threads, const char* method) {
  Options options;
  options.timeout = 60;
  options.threads = threads;
  options.seed = seed;
  options.method = method;
  return options;
}

enum class Path : std::uint8_t { scalars, tensors_to_skeleton, tensors };

// Drawn constants, but for those that choose the path: no query here is large enough for tensors.
Parameters parameters_for(std::uint64_t seed, Path path) {
  Parameters parameters = seed % 4 == 0 ? Parameters() : Parameters::drawn(seed);
  parameters.tensor_least_operator = path == Path::scalars ? 1e5 : 0;
  parameters.tensor_attack_from = parameters.tensor_bounds_from = 0;
  parameters.tensor_skeleton_weights = path == Path::tensors ? 0 : 1e8;
  return parameters;
}

TEST(RandomTester, AgreesWithZ3) {
  std::uint64_t violated = 0;
  std::uint64_t held = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    // Z3 can afford only the smallest images.
    RandomProblem problem(
        seed, seed % 5 == 4
                  ? RandomProblem::Shape{.most_layers = 1, .most_width = 2, .most_side = 2}
                  : RandomProblem::Shape{});
    Oracle oracle(*problem.graph);
    for (const Formula& formula : questions(problem, oracle)) {
      const bool satisfiable = oracle.satisfiable(formula);
      for (const char* method : {"auto", "neuron-split", seed % 2 == 0 ? "cleverest" : "cegar"}) {
        SCOPED_TRACE(testing::Message()
                     << method << ", seed " << seed << ", question " << violated + held);
        Options options = options_for(seed, problem.pick(1, 2), method);
        options.merging.abstraction = std::array{"saturation", "indicator", "attack"}[seed % 3];
        const Parameters parameters = parameters_for(seed, Path(problem.pick(0, 2)));
        options.device = seed % 3 == 1 ? "cuda" : "cpu";
        Context context(options, parameters);
        install(std::make_shared<SimulatedGpu>(), context);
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

// Thresholds at and around the optimum, and at zero, where two runs often tie. Z3 cannot optimise
// over a Euclidean ball, so there they halve a bracket, by its verdicts.
std::vector<std::pair<Formula, bool>> questions(RandomProblem& problem, RandomRegion& drawn,
                                                Oracle& oracle, bool has_products) {
  const std::vector<Term> objective = drawn.objective();
  std::vector<std::pair<Formula, bool>> found;
  const auto below = [&](const Rational& threshold, bool strict) {
    const Formula formula =
        Formula::all({drawn.region(), Formula::of({objective, -threshold, strict})});
    const std::optional<bool> truth =
        has_products ? oracle.satisfiable_with_products(formula) : oracle.satisfiable(formula);
    if (truth) found.emplace_back(formula, *truth);
    return truth.value_or(false);
  };
  if (has_products) {
    Rational threshold(1, 977);
    for (Rational step = 4; step > Rational(1, 64); step /= 2)
      threshold += below(threshold, false) ? -step : step;
    return found;
  }
  below(0, true);
  if (const auto optimum = oracle.minimum(objective, drawn.region())) {
    const Rational step = (abs(*optimum) + 1) * std::ldexp(1.0, -problem.pick(2, 60));
    below(*optimum, false);
    below(*optimum, true);
    below(*optimum + step, true);
    below(*optimum - step, false);
  } else {
    below(-std::ldexp(1.0, problem.pick(0, 40)), false);
  }
  return found;
}

TEST(RandomTester, AgreesWithZ3OnRegionsAndPairs) {
  using Kind = RandomRegion::Kind;
  std::map<std::pair<Kind, bool>, std::uint64_t> counts;
  for (std::uint64_t seed = first_seed; seed < first_seed + rounds / 3; ++seed) {
    const auto kind = Kind(seed % RandomRegion::kinds);
    const auto second = RandomRegion::Second(kind == Kind::box ? 1 + seed % 2 : seed % 3);
    const bool is_round = kind == Kind::l2_ball;
    const bool is_pair = second != RandomRegion::Second::none;
    RandomProblem problem(seed, {.most_inputs = is_round  ? 2
                                                : is_pair ? 3
                                                          : 4,
                                 .most_layers = is_round ? 1 : 2,
                                 .most_width = is_pair ? 3 : 4});
    RandomRegion drawn(problem, kind, second);
    Oracle oracle(*drawn.graph, drawn.is_integer);
    for (const auto& [formula, satisfiable] : questions(problem, drawn, oracle, is_round)) {
      const char* method =
          std::array{"auto", "auto", "neuron-split", "input-split"}[problem.pick(0, 3)];
      SCOPED_TRACE(testing::Message() << method << ", seed " << seed);
      const Parameters parameters = parameters_for(seed, Path(problem.pick(0, 2)));
      Context context(options_for(seed, problem.pick(1, 2), method), parameters);
      const Query query = drawn.query(formula);
      Decision decision;
      ASSERT_NO_THROW(decision = decide(query, context));
      ASSERT_EQ(decision.undecided, "");
      ASSERT_EQ(decision.witness.has_value(), satisfiable) << "wrong verdict";
      ++counts[{kind, satisfiable}];
      if (!satisfiable) continue;
      const std::vector<Rational>& inputs = decision.witness->inputs;
      ASSERT_TRUE(oracle.holds_at(formula, *drawn.graph, inputs));
      for (std::size_t i = 0; i < inputs.size(); ++i)
        ASSERT_TRUE(!drawn.is_integer[i] || inputs[i].get_den() == 1);
      const PlantedWitness planted(*drawn.graph, inputs, context);
      try {
        ASSERT_FALSE(decide(query, context, {.work = 3e6, .planted = &planted}).holds());
      } catch (const LostWitness& lost) {
        FAIL() << "wrong verdict: " << lost.what();
      }
    }
  }
  for (int kind = 0; kind < RandomRegion::kinds; ++kind) {
    for (const bool satisfiable : {false, true})
      EXPECT_GE((counts[{Kind(kind), satisfiable}]), rounds / 60) << "kind " << kind;
  }
}

TEST(RandomTester, TensorsAndScalarsAgreeOnImages) {
  std::map<std::string, std::uint64_t> counts;
  for (std::uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    ImageQuestion question(seed);
    const Query query = question.below_by(question.spread * question.problem.pick(1, 40) / 40);
    std::vector<bool> verdicts;
    for (const Path path : {Path::scalars, Path::tensors_to_skeleton, Path::tensors}) {
      const Parameters parameters = parameters_for(seed, path);
      Context context(options_for(seed, question.problem.pick(1, 2), "auto"), parameters);
      const Decision decision = decide(query, context, {.work = 3e7, .any_witness = true});
      if (decision.undecided.empty()) verdicts.push_back(decision.holds());
      for (const auto& [name, count] : context.statistics()) counts[name] += count > 0 ? 1 : 0;
      if (path == Path::tensors && decision.holds() && decision.method == "neuron-split")
        ++counts["split on tensors"];
    }
    if (verdicts.size() < 2) continue;
    ASSERT_EQ(std::ranges::count(verdicts, verdicts[0]), std::ssize(verdicts)) << "wrong verdict";
    ++counts[verdicts[0] ? "holds" : "violated"];
  }
  for (const char* what : {"holds", "violated", "tensor_generators", "tensor_back_substitutions",
                           "tensor_skeletons", "split on tensors"}) {
    EXPECT_GE(counts[what], rounds / 60) << what;
  }
}

// Searches seldom last long enough here to be cut into cases, so these have hardly any patience.
TEST(RandomTester, KeepsAPlantedWitnessUnderTheAtomsOfEachCase) {
  std::uint64_t tightened = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    ImageQuestion question(seed);
    Parameters parameters = parameters_for(seed, Path::scalars);
    parameters.many_inputs = 1;
    parameters.lp_split_tableau = parameters.tighten_first_patience =
        parameters.tighten_second_patience = 0;
    parameters.tighten_case_patience = 0.1;
    Options options = options_for(seed, 1, "neuron-split");
    options.device = seed % 2 == 0 ? "cuda" : "cpu";
    Context context(options, parameters);
    install(std::make_shared<SimulatedGpu>(), context);
    // The planted point meets one case, and must not be lost to the atoms of another.
    std::vector cases{Formula::of(question.atom), random_comparison(question.problem)};
    if (seed % 4 < 2) std::swap(cases[0], cases[1]);
    const Query query{question.problem.graph,
                      Formula::all({question.problem.box(), Formula::any(cases)})};
    const PlantedWitness planted(*query.graph, question.point, context);
    ASSERT_FALSE(decide(query, context, {.work = 2e7, .planted = &planted}).holds())
        << "wrong verdict";
    tightened += context.statistics()["tightened_cases"];
  }
  EXPECT_GT(tightened, rounds / 10);
}

TEST(RandomTester, KeepsAPlantedWitnessThroughTheSearch) {
  std::uint64_t nodes = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const ImageQuestion question(seed);
    const Parameters parameters = parameters_for(seed / 3, Path(seed % 3));
    Context context(options_for(seed, 1, seed % 2 == 0 ? "auto" : "neuron-split"), parameters);
    const PlantedWitness planted(*question.problem.graph, question.point, context);
    try {
      ASSERT_FALSE(
          decide(question.below_by(0), context, {.work = 2e8, .planted = &planted}).holds())
          << "wrong verdict";
    } catch (const LostWitness& lost) {
      FAIL() << "wrong verdict: " << lost.what();
    }
    nodes += context.progress().nodes;
  }
  EXPECT_GT(nodes, 10 * rounds);
}

// The guard above can fail: a witness of another network is lost at the first bound.
TEST(RandomTester, NamesTheStepThatLosesAPlantedWitness) {
  const auto network = [](double weight) {
    const auto graph = std::make_shared<Graph>();
    const Values inputs = graph->add_inputs(1);
    graph->outputs = graph->add_linear(std::make_shared<Coefficients>(std::vector{weight}), inputs);
    return graph;
  };
  const auto other = network(2);
  Context context;
  const PlantedWitness planted(*other, {1}, context);
  const Formula formula = Formula::all(
      {Formula::of({{{0, -1}}, 0}), Formula::of({{{0, 1}}, -1}), Formula::of({{{1, -1}}, 2})});
  EXPECT_THROW(decide({network(1), formula}, context, {.planted = &planted}), LostWitness);
}

}  // namespace
}  // namespace provenn
