#include "search/exact_leaf.hpp"

#include <utility>

#include "model/cone.hpp"
#include "search/exact_proof.hpp"

namespace provenn {
namespace {

// Planes only approach a Euclidean ball, so they must have an end.
constexpr std::size_t most_ball_cuts = 12;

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
  Values wanted;
  list_values(goal, wanted);
  ExactModel model(problem, box, std::move(wanted), phases, ExactModel::Use::decision);
  if (!model.is_defined) return LeafOutcome::undecided;
  for (std::size_t cuts = 0;; ++cuts) {
    double work = 0;
    const auto solution = model.solve(goal, problem.context, work);
    problem.findings.note_work(work);
    if (!solution) {
      if (deductions.wanted()) prove_exactly(problem, box, open, phases, deductions);
      return LeafOutcome::safe;
    }

    std::vector<Rational> inputs;
    for (const Value input : problem.query.graph->inputs())
      inputs.push_back(model.sum_of(input).constant);
    std::vector<double> rounded;
    for (std::size_t j = 0; j < problem.free.size(); ++j) {
      inputs[problem.free[j]] = (*solution)[j];
      rounded.push_back(round_nearest((*solution)[j]));
    }
    const bool near = problem.try_point(rounded, "exact");
    if (problem.try_inputs(inputs, "exact") || near) return LeafOutcome::violated;
    if (cuts == most_ball_cuts || !model.cut_off(problem.query.balls, inputs))
      return LeafOutcome::undecided;
  }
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
