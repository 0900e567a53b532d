#include "policy/probability/budget_induction.hpp"

#include <algorithm>
#include <cassert>
#include <unordered_map>

#include "policy/probability/bellman.hpp"
#include "policy/probability/graph_analysis.hpp"

namespace provenn::policy {

std::optional<BudgetInduction> BudgetInduction::plan(const Mdp& mdp, const Until& runs,
                                                     const Counter& counter, Context& context) {
  constexpr std::size_t most_values = 1 << 26;  // Kept twice, they take 2 GB.
  assert(counter.window.upper && !counter.window.lower);
  const NumberTable& numbers = *mdp.numbers;
  const Gains& costs = *counter.costs;
  std::unordered_map<NumberId, std::uint32_t> units_of;
  Rational unit;  // The greatest of which all costs are multiples.
  for (std::size_t i = 0; i < costs.size(); ++i) {
    poll(context, i);
    if (!units_of.try_emplace(costs[i]).second) continue;
    const Rational& cost = numbers[costs[i]];
    unit = Rational(gcd(unit.get_num(), cost.get_num()), lcm(unit.get_den(), cost.get_den()));
    unit.canonicalize();
  }
  if (unit == 0 || counter.window.ends_before(0)) return std::nullopt;
  Rational last = jani::floor(*counter.window.upper / unit);
  if (counter.window.ends_before(last * unit)) --last;
  if (!last.get_num().fits_sint_p()) return std::nullopt;

  context.check_room(4 * sizeof(Mdp::Branch) * mdp.branches.size());
  BudgetInduction planned(mdp);
  planned.budgets_ = last.get_num().get_ui() + 1;
  for (auto& [cost, units] : units_of) {
    // All costs that exceed the whole budget are alike.
    units = std::min<Rational>(numbers[cost] / unit, planned.budgets_).get_num().get_ui();
    planned.span_ = std::max<std::size_t>(planned.span_, units + 1);
  }
  const std::size_t values = planned.span_ * mdp.states();
  if (values > most_values || !context.has_room(static_cast<double>(40 * values)))
    return std::nullopt;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    planned.mdp_.branches[i].target += units_of[costs[i]] * mdp.states();
  }

  const GraphAnalysis graph(mdp, context);
  const Flags undecided = runs.undecided();
  const Flags usable = graph.choices_of(undecided);
  Flags matters = graph.may_reach(runs.target, usable);
  for (std::size_t state = 0; state < matters.size(); ++state) matters[state] &= undecided[state];
  // In this graph a branch that costs something leads to a further state, which does not matter.
  Mdp free = planned.mdp_;
  for (Mdp::Branch& branch : free.branches) branch.target = std::min(branch.target, mdp.states());
  free.end_state();
  matters.push_back(0);
  auto [order, ends] = strong_components(free, matters, usable, context);
  const auto has_free_loop = [&](std::uint32_t state) {
    return std::ranges::count(free.branches_of_states(state, state + 1), state,
                              &Mdp::Branch::target) > 0;
  };
  if (ends.size() < order.size() || std::ranges::any_of(order, has_free_loop)) return std::nullopt;
  planned.order_ = std::move(order);
  return planned;
}

// The values lie in rows, one for each budget, and the smaller budgets come later. Each new row is
// put before the others, and when there is no room for that, those still needed move to the end.
std::vector<Interval> BudgetInduction::solve(const Until& runs, bool is_negated, Optimum optimum,
                                             const Indices& roots, Context& context) const {
  const std::size_t width = mdp_.states();
  const Interval met = Interval::point(is_negated ? 0 : 1);
  const Interval missed = Interval::point(is_negated ? 1 : 0);
  std::vector<Interval> decided(width);
  for (std::size_t i = 0; i < width; ++i) decided[i] = runs.target[i] != 0 ? met : missed;

  const Gains none;
  const Bellman bellman(mdp_, none, optimum);
  std::vector<Interval> rows(2 * span_ * width, missed);
  const std::span<Interval> later_half = std::span(rows).last(span_ * width);
  std::span<Interval> values = later_half;
  // Once as many rows are equal as one step spans, so are all further ones.
  for (std::size_t budget = 0, equal = 0; budget < budgets_ && equal < span_; ++budget) {
    context.check();
    if (values.data() == rows.data()) {
      std::ranges::copy(values, later_half.begin());
      values = later_half;
    }
    values = {values.data() - width, values.size()};
    std::ranges::copy(decided, values.begin());
    for (std::size_t i = 0; i < order_.size(); ++i) {
      poll(context, i);
      values[order_[i]] = bellman.step(order_[i], values);
    }
    equal = std::equal(values.data(), values.data() + width, values.data() + width) ? equal + 1 : 0;
  }
  std::vector<Interval> result;
  result.reserve(roots.size());
  for (const std::uint32_t root : roots) result.push_back(values[root]);
  context.count("budget_inductions");
  return result;
}

}  // namespace provenn::policy
