#include "policy/probability/bounds.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/parameters.hpp"
#include "policy/probability/formula_checker.hpp"
#include "policy/probability/interval_iteration.hpp"
#include "policy/states/start_states.hpp"

namespace provenn::policy {
namespace {

// A state in which nothing fires only repeats, so the run that is shown ends there.
void record(const PathWitness& witness, ExplicitMdp& space, Findings& found) {
  found.witness = Run{.ending = Ending::none};
  found.loops_to = witness.loops_to;
  for (std::size_t step = 0; step < witness.states.size(); ++step) {
    const std::uint32_t state = witness.states[step];
    const StateView variables = space.state(state);
    found.witness->states.emplace_back(variables.begin(), variables.end());
    if (step + 1 < witness.states.size() && space.is_deadlock(state)) {
      found.loops_to = step;
      return;
    }
  }
}

void check_so_far(const jani::PctlQuery& query, ExplicitMdp& space, bool has_all_starts,
                  Findings& found, Context& context) {
  FormulaChecker checker(space, has_all_starts, query.place, context);
  const jani::StateFormula& formula = query.formula;
  if (!formula.is_condition()) {
    found.bounds = intersect(found.bounds, checker.number_of<Interval>(formula));
    const auto [lower, upper] = found.bounds;
    found.is_finished = (has_all_starts && space.is_closed()) || lower == upper ||
                        (found.bounds.finite() && upper - lower <= 1e-9 * upper);
    return;
  }
  const Truth truth = checker.truth_of(formula);
  if (query.shown() != nullptr) {
    found.bounds = intersect(found.bounds, checker.deciding_value(formula));
  }
  if (truth == Truth::open) return;
  if (const auto witness = checker.witness_of(formula, truth)) record(*witness, space, found);
  found.is_met = truth == Truth::yes;
  found.is_finished = true;
}

}  // namespace

jani::PctlQuery query_of_risk() {
  using Formula = jani::StateFormula;
  const Formula risk{Formula::Kind::probability, {Formula{}, Formula{Formula::Kind::unsafe}}};
  return {{.kind = Formula::Kind::filter, .operands = {risk}, .fold = Formula::Fold::greatest}};
}

void check_explicitly(const SafetyTask& task, const jani::PctlQuery& query, const Exploration& how,
                      Findings& found, Context& context) {
  const Integer horizon = query.horizon();
  ExplicitMdp space(task, query.rewards, horizon, context);
  if (const jani::StateFormula* shown = query.shown()) {
    found.bounds = intersect(found.bounds, FormulaChecker::range_of(*shown, space));
  }
  for (const State& start : how.first_starts) space.add_start(start);
  StateLister starts(task, start_sets(task, context));
  const auto add_starts = [&] {
    std::vector<std::int32_t> listed;
    starts.list(1024, listed, context);
    for (std::size_t i = 0; i < listed.size() / task.width(); ++i) {
      space.add_start(task.state_at(listed, i));
    }
  };
  while (horizon != jani::unbounded && !starts.finished()) add_starts();

  for (std::size_t size = context.parameters().mdp_first_states; !found.is_finished; size *= 4) {
    size = std::min(size, how.most_states);
    while (space.expanded() < size && !(space.is_closed() && starts.finished())) {
      if (space.is_closed()) add_starts();
      found.fault = space.grow(size);
      if (found.fault) return;
    }
    if (space.starts().empty()) {
      found = {.bounds = Interval::point(0), .is_finished = true};
    } else {
      check_so_far(query, space, starts.finished(), found, context);
    }
    if (size == how.most_states) return;
  }
}

// The MDP has a target, then the abstract states, and then a state for each of their outcomes.
double bound_abstractly(Abstraction& abstraction, const std::vector<AbstractState*>& reached,
                        Context& context) {
  std::unordered_map<CellId, std::uint32_t> numbers{{no_cell, 0}};
  for (const AbstractState* state : reached) numbers.emplace(state->cell, numbers.size());
  NumberTable table;
  Mdp mdp(table);
  const auto add_step_to = [&](std::uint32_t target) {
    mdp.branches.push_back({target});
    mdp.end_choice();
  };
  mdp.end_state();

  std::vector<std::vector<std::uint32_t>> outcome_targets;
  std::vector<std::uint32_t> starts;
  for (const AbstractState* state : reached) {
    context.check();
    if (state->from == nullptr) starts.push_back(mdp.states());
    std::map<std::uint32_t, std::map<std::uint32_t, std::vector<std::uint32_t>>> targets;
    for (const AbstractTransition& each : state->transitions) {
      if (each.status == AbstractTransition::Status::refuted) continue;
      if (abstraction.move(each).ending == Ending::fault) continue;
      targets[each.rule][each.move].push_back(numbers.at(each.target));
    }
    for (auto& [rule, by_move] : targets) {
      const std::vector<Move>& moves = abstraction.rules()[rule].moves;
      Rational sum;
      bool is_constant = true;
      for (const Move& move : moves) {
        if (move.outcome == nullptr) continue;
        is_constant &= move.outcome->probability.constant() > Rational(0);
        sum += move.outcome->probability.constant().value_or(0);
      }
      // A probability that depends on the state is left to the adversary too.
      if (!is_constant || sum == 0) {
        for (const auto& [move, cells] : by_move) std::ranges::for_each(cells, add_step_to);
        continue;
      }
      for (std::uint32_t index = 0; index < moves.size(); ++index) {
        if (moves[index].outcome == nullptr) continue;
        const auto number = static_cast<std::uint32_t>(numbers.size() + outcome_targets.size());
        const Rational probability = *moves[index].outcome->probability.constant() / sum;
        mdp.branches.push_back({number, table.id_of(probability)});
        outcome_targets.push_back(std::move(by_move[index]));
      }
      mdp.end_choice();
    }
    mdp.end_state();
  }
  for (const std::vector<std::uint32_t>& cells : outcome_targets) {
    std::ranges::for_each(cells, add_step_to);
    mdp.end_state();
  }
  Until runs{Flags(mdp.states(), 1), Flags(mdp.states())};
  runs.target[0] = 1;
  const Equations equations =
      equations_of_probability(mdp, runs, false, Optimum::greatest, context);
  const std::vector<Interval> values = enclose_values(equations, context);
  double upper = 0;
  for (const std::uint32_t start : starts) {
    upper = std::max(upper, values[equations.state_of[start]].upper);
  }
  return upper;
}

}  // namespace provenn::policy
