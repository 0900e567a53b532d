#include "policy/probability/measures.hpp"

#include <algorithm>
#include <numeric>

#include "base/parameters.hpp"
#include "model/jani/errors.hpp"
#include "policy/probability/backward_induction.hpp"
#include "policy/probability/budget_induction.hpp"
#include "policy/probability/elimination.hpp"
#include "policy/probability/interval_iteration.hpp"

namespace provenn::policy {
namespace {

template <typename Value>
std::vector<Value> solution_at(const Equations& equations, const Indices& states,
                               Context& context) {
  std::vector<Value> all;
  if constexpr (std::is_same_v<Value, Interval>) {
    all = enclose_values(equations, context);
  } else {
    all = solve_exactly(equations, context);
  }
  std::vector<Value> values;
  values.reserve(states.size());
  for (const std::uint32_t state : states) values.push_back(all[equations.state_of[state]]);
  return values;
}

// With `steps` from l to u, the last u - l steps may meet the target, and the first l only stay.
template <typename Value>
std::vector<Value> within_steps(const Mdp& mdp, const jani::StateFormula& formula,
                                const Until& runs, const Indices& states, Context& context) {
  const auto outcomes = [&](const auto& is_met) {
    std::vector<Value> values;
    values.reserve(mdp.states());
    for (std::uint32_t state = 0; state < mdp.states(); ++state) {
      const bool counts = is_met(state) != formula.is_negated;
      values.push_back(
          value_of<Value>(*mdp.numbers, counts ? NumberTable::one : NumberTable::zero));
    }
    return values;
  };
  const auto [first, last] = formula.steps;
  const Gains none;
  BackwardInduction<Value> induction(mdp, none, formula.optimum, states, context);
  if (first > last) {
    induction.start_from(outcomes([](std::uint32_t) { return false; }));
    return induction.at(states);
  }
  if (last == jani::unbounded) {
    Indices all(mdp.states());
    std::iota(all.begin(), all.end(), 0);
    induction.start_from(solution_at<Value>(
        equations_of_probability(mdp, runs, formula.is_negated, formula.optimum, context), all,
        context));
  } else {
    const auto ended = outcomes([&](std::uint32_t state) { return runs.target[state] != 0; });
    induction.start_from(ended);
    induction.go_back(last, first, runs.undecided(), ended);
  }
  if (first > 0) {
    induction.go_back(first, 0, runs.stay,
                      outcomes([&](std::uint32_t state) { return state >= runs.granted_from; }));
  }
  return induction.at(states);
}

// The expected gain of each choice, where `gain(state, position, target)` is that of the branch at
// this position among those of a state.
template <typename Gain>
Gains gains_of_choices(const Mdp& mdp, Context& context, const Gain& gain) {
  NumberTable& numbers = *mdp.numbers;
  Gains gains(mdp.choices());
  for (std::uint32_t state = 0; state < mdp.states(); ++state) {
    poll(context, state);
    std::uint32_t position = 0;
    for (const std::uint32_t choice : mdp.choices_of(state)) {
      for (const auto& [target, weight] : mdp.branches_of(choice)) {
        const NumberId share = numbers.product(weight, gain(state, position++, target));
        gains[choice] = numbers.sum(gains[choice], share);
      }
    }
  }
  return gains;
}

Flags states_with_choices(const Mdp& mdp) {
  Flags flags(mdp.states());
  for (std::uint32_t i = 0; i < mdp.states(); ++i) flags[i] = mdp.choices_of(i).empty() ? 0 : 1;
  return flags;
}

std::vector<Counter> counters_of(const ExplicitMdp& space, const jani::StateFormula& formula) {
  const NumberTable& numbers = *space.mdp().numbers;
  std::vector<Counter> counters;
  for (const auto& [reward, window] : formula.bounds) {
    const auto is_loss = [&](NumberId gain) { return numbers.around(gain).lower < 0; };
    if (std::ranges::any_of(space.gains(reward), is_loss)) {
      throw jani::UnanswerableProperty(space.reward(reward).place +
                                       ": a bound on a negative reward is not supported");
    }
    counters.push_back({&space.gains(reward), window});
  }
  if (const auto [first, last] = formula.steps; first > 0 || last != jani::unbounded) {
    counters.push_back({.window = {.lower = Rational(first)}});
    if (last != jani::unbounded) counters.back().window.upper = Rational(last);
  }
  return counters;
}

}  // namespace

Unfolding unfold_bounds(const ExplicitMdp& space, const jani::StateFormula& formula,
                        const Until& runs, const Indices& states, Context& context) {
  return unfold(space.mdp(), runs, counters_of(space, formula), states, context);
}

template <typename Value>
std::vector<Value> probabilities(const ExplicitMdp& space, const jani::StateFormula& formula,
                                 const Until& runs, const Indices& states, Context& context) {
  const auto solve = [&](const Mdp& mdp, const Until& its_runs, const Indices& roots) {
    return solution_at<Value>(
        equations_of_probability(mdp, its_runs, formula.is_negated, formula.optimum, context),
        roots, context);
  };
  if (!formula.is_bounded()) return solve(space.mdp(), runs, states);
  if (formula.bounds.empty())
    return within_steps<Value>(space.mdp(), formula, runs, states, context);
  const std::vector<Counter> counters = counters_of(space, formula);
  const auto solve_unfolded = [&](double most_states) {
    const Unfolding product = unfold(space.mdp(), runs, counters, states, context, most_states);
    return solve(product.mdp, product.runs, product.from_roots);
  };
  if constexpr (std::is_same_v<Value, Interval>) {
    const bool is_budget = counters.size() == 1 && !counters[0].window.lower;
    const auto induction =
        is_budget ? BudgetInduction::plan(space.mdp(), runs, counters[0], context) : std::nullopt;
    // Runs may reach few of the pairs that the induction visits, so the unfolding gets a try.
    try {
      if (induction) {
        const Parameters& parameters = context.parameters();
        return solve_unfolded(std::min(induction->size() / parameters.mdp_pairs_for_a_state,
                                       parameters.mdp_most_unfolded_states));
      }
    } catch (const OutOfWork&) {
      return induction->solve(runs, formula.is_negated, formula.optimum, states, context);
    }
  }
  return solve_unfolded(infinity);
}

template <typename Value>
std::vector<Value> expectations(ExplicitMdp& space, const jani::StateFormula& formula,
                                const Flags& target, const Indices& states, Context& context) {
  const Mdp& mdp = space.mdp();
  NumberTable& numbers = *mdp.numbers;
  const jani::Reward& reward = space.reward(formula.reward);
  const auto gained = [&](std::uint32_t state, std::uint32_t position) {
    return space.gains(formula.reward)[mdp.branches_from[mdp.choices_from[state]] + position];
  };
  if (!formula.bounds.empty()) {
    const Until runs{states_with_choices(mdp), Flags(mdp.states())};
    const Unfolding product = unfold_bounds(space, formula, runs, states, context);
    const Gains gains =
        gains_of_choices(product.mdp, context, [&](auto state, auto position, auto next) {
          return product.is_late[next] != 0 ? NumberTable::zero
                                            : gained(product.origins[state], position);
        });
    return solution_at<Value>(
        equations_of_total(product.mdp, gains, formula.optimum, reward.place, context),
        product.from_roots, context);
  }

  // A value at one instant is paid for the last state alone.
  Gains prizes(mdp.states(), NumberTable::zero);
  for (std::uint32_t state = 0; formula.is_instant && state < mdp.states(); ++state) {
    if (!formula.operands.empty() && target[state] == 0) continue;
    context.check();
    prizes[state] = numbers.evaluate(*reward.on_exit, space.state(state));
  }
  const Gains gains = gains_of_choices(mdp, context, [&](auto state, auto position, auto next) {
    if (!formula.is_instant) return gained(state, position);
    return formula.is_bounded() ? NumberTable::zero : prizes[next];
  });
  if (formula.is_bounded()) {
    std::vector<Value> last;
    last.reserve(prizes.size());
    for (const NumberId prize : prizes) last.push_back(value_of<Value>(numbers, prize));
    BackwardInduction<Value> induction(mdp, gains, formula.optimum, states, context);
    induction.start_from(last);
    induction.go_back(formula.steps.upper, 0, states_with_choices(mdp), last);
    return induction.at(states);
  }
  std::vector<Value> values = solution_at<Value>(
      formula.operands.empty()
          ? equations_of_total(mdp, gains, formula.optimum, reward.place, context)
          : equations_of_reward(mdp, gains, target, formula.optimum, reward.place, context),
      states, context);
  for (std::size_t i = 0; formula.is_instant && i < states.size(); ++i) {
    if (target[states[i]] != 0) values[i] = value_of<Value>(numbers, prizes[states[i]]);
  }
  return values;
}

template std::vector<Interval> probabilities(const ExplicitMdp&, const jani::StateFormula&,
                                             const Until&, const Indices&, Context&);
template std::vector<Extended> probabilities(const ExplicitMdp&, const jani::StateFormula&,
                                             const Until&, const Indices&, Context&);
template std::vector<Interval> expectations(ExplicitMdp&, const jani::StateFormula&, const Flags&,
                                            const Indices&, Context&);
template std::vector<Extended> expectations(ExplicitMdp&, const jani::StateFormula&, const Flags&,
                                            const Indices&, Context&);

}  // namespace provenn::policy
