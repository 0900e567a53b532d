#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "model/evaluate.hpp"
#include "model/query.hpp"
#include "random_problem.hpp"

namespace provenn {

/// An image network with a small box, and an atom that a known point of the box just meets.
struct ImageQuestion {
  explicit ImageQuestion(std::uint64_t seed)
      : problem(seed,
                {.most_layers = 4, .most_width = 4, .floats_only = seed % 4 > 0, .most_side = 4}) {
    const Rational scale = std::ldexp(1.0, -problem.pick(0, 6));
    const int free_in_ten = problem.pick(1, 10);
    for (std::size_t i = 0; i < problem.lower.size(); ++i) {
      problem.upper[i] =
          problem.lower[i] + (problem.pick(1, 10) <= free_in_ten ? scale : Rational(0));
    }
    // The lowest of some points is near enough to the optimum that much around it can be refuted.
    atom.terms = problem.terms(problem.graph->outputs);
    Context context;
    for (int sample = 0; sample < 30; ++sample) {
      std::vector<Rational> drawn = problem.point();
      const auto values = evaluate(*problem.graph, drawn, context);
      Rational sum;
      for (const Term& term : atom.terms) sum += term.coefficient * *values[term.value];
      spread = std::max<Rational>(spread,
                                  sample == 0 ? Rational(0) : Rational(abs(sum + atom.constant)));
      if (sample > 0 && sum >= -atom.constant) continue;
      atom.constant = -sum;
      point = std::move(drawn);
    }
  }

  Query below_by(const Rational& margin) const {
    return {problem.graph,
            Formula::all({problem.box(), Formula::of({atom.terms, atom.constant + margin})})};
  }

  RandomProblem problem;
  Atom atom;
  std::vector<Rational> point;
  Rational spread;
};

}  // namespace provenn
