#include "policy/probability/elimination.hpp"

#include <algorithm>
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

// Gaussian elimination. Under the chosen policy every run leaves the component in the end, so no
// state returns to itself with probability 1, and no pivot is zero.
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

// A policy under which every run leaves the component: each state may step to one that was given
// its choice before. Improving it keeps that so, since a policy that stays is infinitely bad.
Indices leaving_policy(const Mdp& mdp, std::uint32_t first, std::uint32_t end, Budget& budget) {
  constexpr std::uint32_t none = -1;
  Indices policy(end - first, none);
  const auto leads_out = [&](Mdp::Branch branch) {
    return branch.target < first || policy[branch.target - first] != none;
  };
  for (std::size_t left = policy.size(); left > 0;) {
    budget.spend(20 * static_cast<double>(mdp.branches_of_states(first, end).size()));
    for (std::uint32_t state = first; state < end; ++state) {
      for (const std::uint32_t choice : mdp.choices_of(state)) {
        if (policy[state - first] != none) break;
        if (std::ranges::none_of(mdp.branches_of(choice), leads_out)) continue;
        policy[state - first] = choice;
        --left;
      }
    }
  }
  return policy;
}

}  // namespace

std::vector<Rational> solve_exactly(const Equations& equations, std::uint32_t first,
                                    std::uint32_t end,
                                    const std::function<Rational(std::uint32_t)>& earlier_value,
                                    Budget& budget) {
  const Mdp& mdp = equations.mdp;
  const NumberTable& numbers = *mdp.numbers;
  const auto equation_of = [&](std::uint32_t choice) {
    Equation equation;
    if (!equations.gains.empty()) equation.constant = numbers[equations.gains[choice]];
    for (const auto& [target, weight] : mdp.branches_of(choice)) {
      Rational& sum = target < first ? equation.constant : equation.factors[target - first];
      add_product(sum, numbers[weight], target < first ? earlier_value(target) : 1, budget);
    }
    return equation;
  };
  std::vector<Equation> chosen;
  for (const std::uint32_t choice : leaving_policy(mdp, first, end, budget)) {
    chosen.push_back(equation_of(choice));
  }

  while (true) {
    std::vector<Rational> values = solve_chain(chosen, budget);
    bool improved = false;
    for (auto state = first; state < end; ++state) {
      if (mdp.choices_of(state).size() == 1) continue;
      Rational best = values[state - first];
      for (const std::uint32_t choice : mdp.choices_of(state)) {
        Equation equation = equation_of(choice);
        Rational value = equation.constant;
        for (const auto& [next, factor] : equation.factors) {
          add_product(value, factor, values[next], budget);
        }
        if (equations.optimum == Optimum::greatest ? value <= best : value >= best) continue;
        best = value;
        chosen[state - first] = std::move(equation);
        improved = true;
      }
    }
    if (!improved) return values;
  }
}

std::vector<Extended> solve_exactly(const Equations& equations, Context& context) {
  Budget budget(context);
  std::vector<Extended> values(equations.ends.begin(), equations.ends.end());
  const auto known = [&](std::uint32_t state) { return values[state].finite; };
  for (const std::uint32_t end : equations.component_ends) {
    for (Rational& value : solve_exactly(equations, values.size(), end, known, budget)) {
      values.push_back({std::move(value)});
    }
  }
  return values;
}

}  // namespace provenn::policy
