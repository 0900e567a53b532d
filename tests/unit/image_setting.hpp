#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/parameters.hpp"
#include "bounds/goal.hpp"
#include "bounds/tensor/tensor_bounds.hpp"
#include "model/expansion.hpp"
#include "random_problem.hpp"

namespace provenn {

/// A random image network on a box, with an atom for a few sums of its values.
struct ImageSetting {
  explicit ImageSetting(std::uint64_t seed, bool floats_only = false,
                        RandomProblem::Attention attention = {})
      : problem(seed, {.most_layers = 4,
                       .most_width = 4,
                       .smooth = seed % 3 == 0,
                       .floats_only = floats_only,
                       .most_side = 5,
                       .attention = attention}),
        parameters(Parameters::drawn(seed)),
        context({}, parameters),
        graph(*problem.graph) {
    const Rational scale = std::ldexp(1.0, -problem.pick(0, 2) * problem.pick(0, 12));
    const bool has_few = problem.pick(0, 2) == 0;
    for (std::size_t i = 0; i < problem.lower.size(); ++i) {
      const bool is_fixed = i > 0 && has_few && problem.pick(0, 5) > 0;
      problem.upper[i] =
          problem.lower[i] + (is_fixed ? Rational(0) : Rational(scale * problem.pick(1, 9) / 10));
      box.push_back({round_down(problem.lower[i]), round_up(problem.upper[i])});
      if (!is_fixed) free.push_back(i);
    }
    std::vector<Formula> atoms;
    while (atoms.size() < 3) {
      const Formula atom = Formula::of({problem.terms(graph.outputs), problem.decimal()});
      if (atom.kind() == Formula::Kind::atom) atoms.push_back(atom);
    }
    formula = Formula::all(atoms);
    goal.emplace(formula, std::vector<bool>(graph.value_count()));
    open.assign(goal->parts().size(), 1);
    goal->list_atoms(open, all_atoms);
    query.emplace(graph, goal->atoms(), box, free, nullptr, context);
  }

  std::vector<Rational> centre() const {
    std::vector<Rational> inputs = problem.lower;
    for (std::size_t j = 0; j < free.size(); ++j)
      inputs[free[j]] = TensorBounds::centre_of(*query, j);
    return inputs;
  }
  std::vector<Interval> values_at(const std::vector<Rational>& inputs) {
    return enclose_at(graph, inputs, context, [](std::span<const Interval>) { return false; });
  }
  Interval atom_at(std::size_t atom, std::span<const Interval> values) const {
    Interval sum = Interval::around(goal->atoms()[atom].constant);
    for (const Term& term : goal->atoms()[atom].terms)
      sum = sum + Interval::around(term.coefficient) * values[term.value];
    return sum;
  }

  RandomProblem problem;
  Parameters parameters;
  Context context;
  const Graph& graph;
  Box box;
  std::vector<std::size_t> free;
  Formula formula;
  std::optional<Goal> goal;
  Goal::Open open;
  std::vector<std::uint32_t> all_atoms;
  std::optional<TensorQuery> query;
};

}  // namespace provenn
