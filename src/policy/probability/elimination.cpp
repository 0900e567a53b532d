#include "policy/probability/elimination.hpp"

#include <cassert>
#include <map>

namespace provenn::policy {
namespace {

// value = constant + Σ factor · the value of another state
struct Equation {
  Rational constant;
  std::map<std::uint32_t, Rational> factors;
};

void add_product(Rational& sum, const Rational& left, const Rational& right, Budget& budget) {
  sum += left * right;
  const auto limbs = static_cast<double>(mpz_size(sum.get_den_mpz_t()));
  budget.spend(4000 + 1000 * limbs + 50 * limbs * limbs);
}

// Gaussian elimination. In a reduced MDP every run leaves the component in the end, so no state
// returns to itself with probability 1, and no pivot is zero.
std::vector<Rational> solve_chain(std::vector<Equation> equations, Budget& budget) {
  for (std::uint32_t state = 0; state < equations.size(); ++state) {
    auto& [constant, factors] = equations[state];
    while (!factors.empty() && factors.begin()->first < state) {
      const auto term = factors.extract(factors.begin());
      const Equation& earlier = equations[term.key()];
      add_product(constant, term.mapped(), earlier.constant, budget);
      for (const auto& [next, factor] : earlier.factors) {
        add_product(factors[next], term.mapped(), factor, budget);
      }
    }
    if (const auto loop = factors.extract(state)) {
      const Rational leaving = 1 - loop.mapped();
      assert(leaving > 0);
      constant /= leaving;
      for (auto& [next, factor] : factors) factor /= leaving;
    }
  }
  std::vector<Rational> values(equations.size());
  for (std::size_t state = equations.size(); state-- > 0;) {
    values[state] = equations[state].constant;
    for (const auto& [next, factor] : equations[state].factors) {
      add_product(values[state], factor, values[next], budget);
    }
  }
  return values;
}

}  // namespace

std::vector<Rational> solve_exactly(const Mdp& mdp, Optimum optimum, std::uint32_t first,
                                    std::uint32_t end,
                                    const std::function<Rational(std::uint32_t)>& earlier_value,
                                    Budget& budget) {
  const auto equation_of = [&](std::size_t choice) {
    Equation equation;
    for (const auto& [target, weight] : mdp.branches_of(choice)) {
      Rational& sum = target < first ? equation.constant : equation.factors[target - first];
      add_product(sum, mdp.weights[weight], target < first ? earlier_value(target) : 1, budget);
    }
    return equation;
  };
  std::vector<Equation> chosen;
  for (auto state = first; state < end; ++state)
    chosen.push_back(equation_of(mdp.choices_from[state]));

  while (true) {
    std::vector<Rational> values = solve_chain(chosen, budget);
    bool improved = false;
    for (auto state = first; state < end; ++state) {
      Rational best = values[state - first];
      for (auto choice = mdp.choices_from[state]; choice < mdp.choices_from[state + 1]; ++choice) {
        Equation equation = equation_of(choice);
        Rational value = equation.constant;
        for (const auto& [next, factor] : equation.factors) {
          add_product(value, factor, values[next], budget);
        }
        if (optimum == Optimum::greatest ? value <= best : value >= best) continue;
        best = value;
        chosen[state - first] = std::move(equation);
        improved = true;
      }
    }
    if (!improved) return values;
  }
}

std::vector<Rational> solve_exactly(const ReducedMdp& reduced, Optimum optimum, Context& context) {
  Budget budget(context);
  std::vector<Rational> values{0, 1};
  for (const std::uint32_t end : reduced.component_ends) {
    const auto known = [&](std::uint32_t state) { return values[state]; };
    for (Rational& value : solve_exactly(reduced.mdp, optimum, values.size(), end, known, budget)) {
      values.push_back(std::move(value));
    }
  }
  return values;
}

}  // namespace provenn::policy
