#include "search/exact_leaf.hpp"

#include <utility>

#include "search/exact_proof.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn {
namespace {

Formula at_most_zero(const Linear& linear, bool strict = false) {
  return Formula::of({linear.terms(), linear.constant, strict});
}

Formula encode(const ExactModel& model, const Formula& goal) {
  std::vector<Formula> constraints;
  constraints.reserve(model.variables.size() + 3 * model.relus.size() + 1);
  for (Value j = 0; j < model.variables.size(); ++j)
    constraints.push_back(within(j, model.variables[j]));
  for (const ExactModel::Relu& relu : model.relus) {
    if (!relu.output) {
      constraints.push_back(at_most_zero(sum({}, *relu.on ? -1 : 1, relu.argument)));
      continue;
    }
    // The triangle around the ReLU holds in either phase, and often makes the choice unnecessary.
    const Linear output = Linear::variable(*relu.output);
    const Linear excess = sum(output, -1, relu.argument);
    constraints.push_back(at_most_zero(sum({}, -1, excess)));
    constraints.push_back(Formula::any({at_most_zero(output), at_most_zero(excess)}));
    if (relu.chord_slope()) constraints.push_back(at_most_zero(relu.above_chord()));
  }
  constraints.push_back(replace_atoms(
      goal, [&](const Atom& atom) { return at_most_zero(model.sum_of(atom), atom.strict); }));
  return Formula::all(std::move(constraints));
}

}  // namespace

LeafOutcome decide_exactly(const Problem& problem, std::span<const Interval> box,
                           const Goal::Open& open, Deductions& deductions,
                           std::span<const Phase> phases) {
  if (problem.in_float32()) {
    std::vector<double> middle;
    for (const Interval range : box) middle.push_back(range.middle());
    return problem.try_point(middle, "attack") ? LeafOutcome::violated : LeafOutcome::undecided;
  }
  problem.context.count("exact_leaves");
  const Formula goal = problem.goal.restricted(open);
  const ExactModel model = model_exactly(problem, box, goal, phases, false);
  if (!model.is_defined) return LeafOutcome::undecided;
  const auto solution = satisfy(encode(model, goal), model.start, problem.context);
  if (!solution) {
    if (deductions.wanted()) prove_exactly(problem, box, open, phases, deductions);
    return LeafOutcome::safe;
  }

  std::vector<Rational> inputs;
  for (const Value input : problem.query.graph->inputs())
    inputs.push_back(model.values[input].constant);
  std::vector<double> rounded;
  for (std::size_t j = 0; j < problem.free.size(); ++j) {
    inputs[problem.free[j]] = (*solution)[j];
    rounded.push_back(round_nearest((*solution)[j]));
  }
  const bool near = problem.try_point(rounded, "exact");
  return problem.try_inputs(std::move(inputs), "exact") || near ? LeafOutcome::violated
                                                                : LeafOutcome::undecided;
}

std::size_t relevant_units(const Skeleton& skeleton, std::span<const std::uint32_t> atoms) {
  std::vector<bool> relevant(skeleton.variables());
  const auto mark = [&](const Row& row) {
    for (std::size_t j = 0; j < row.columns.size(); ++j) {
      if (row.weights[j] != 0) relevant[row.columns[j]] = true;
    }
  };
  for (const std::uint32_t atom : atoms) mark(skeleton.atom(atom));
  std::size_t count = 0;
  for (std::size_t unit = skeleton.units().size(); unit-- > 0;) {
    if (!relevant[skeleton.inputs() + unit]) continue;
    ++count;
    mark(skeleton.row(unit));
  }
  return count;
}

}  // namespace provenn
