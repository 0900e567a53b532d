#include "policy/probability/bounds.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/parameters.hpp"
#include "policy/probability/elimination.hpp"
#include "policy/probability/explicit_mdp.hpp"
#include "policy/probability/interval_iteration.hpp"
#include "policy/states/start_states.hpp"

namespace provenn::policy {
namespace {

Interval over_starts(const ReducedMdp& reduced, const std::vector<std::uint32_t>& starts,
                     const ProbabilityQuestion& question, Context& context) {
  const std::vector<Interval> values = enclose_values(reduced, question.over_choices, context);
  Interval whole = values[reduced.state_of[starts.front()]];
  for (const std::uint32_t start : starts) {
    const Interval value = values[reduced.state_of[start]];
    if (!question.over_starts) whole = hull(whole, value);
    if (question.over_starts == Optimum::greatest) whole = max(whole, value);
    if (question.over_starts == Optimum::least) whole = min(whole, value);
  }
  return whole;
}

Rational exact_over_starts(const ReducedMdp& reduced, const std::vector<std::uint32_t>& starts,
                           const ProbabilityQuestion& question, Context& context) {
  const std::vector<Rational> values = solve_exactly(reduced, question.over_choices, context);
  Rational best = values[reduced.state_of[starts.front()]];
  for (const std::uint32_t start : starts) {
    const Rational& value = values[reduced.state_of[start]];
    if (question.over_starts == Optimum::greatest ? value > best : value < best) best = value;
  }
  return best;
}

// Counting the unexpanded states as dead ends can only lower a probability, and as targets only
// raise it. While start states are missing, a greatest value may still rise and a least one fall.
void solve_partly(ExplicitMdp& graph, bool has_all_starts, const ProbabilityQuestion& question,
                  ProbabilityBounds& found, Context& context) {
  const auto solve = [&](bool frontier_is_target) {
    return over_starts(graph.reduced(question.over_choices, frontier_is_target), graph.starts(),
                       question, context);
  };
  if (has_all_starts || question.over_starts == Optimum::greatest) {
    found.bounds.lower = std::max(found.bounds.lower, solve(false).lower);
  }
  if (has_all_starts || question.over_starts == Optimum::least) {
    found.bounds.upper = std::min(found.bounds.upper, solve(true).upper);
  }
  const auto& threshold = question.threshold;
  found.is_finished = threshold ? *threshold < found.bounds.lower ||
                                      *threshold > found.bounds.upper || found.bounds.width() == 0
                                : found.bounds.width() <= 1e-9 * found.bounds.upper;
}

void solve_wholly(ExplicitMdp& graph, const ProbabilityQuestion& question, ProbabilityBounds& found,
                  Context& context) {
  const ReducedMdp reduced = graph.reduced(question.over_choices, false);
  found.bounds = intersect(found.bounds, over_starts(reduced, graph.starts(), question, context));
  const auto& threshold = question.threshold;
  if (threshold && found.bounds.width() > 0 && *threshold >= found.bounds.lower &&
      *threshold <= found.bounds.upper) {
    // Graph analysis has found every value of 0 or 1, and given it bounds that are equal.
    if (*threshold == 0 || *threshold == 1) {
      found.side = *threshold == 0 ? 1 : -1;
    } else {
      const Rational exact = exact_over_starts(reduced, graph.starts(), question, context);
      found.bounds = Interval::around(exact);
      found.side = cmp(exact, *threshold);
    }
  }
  found.is_finished = true;
}

}  // namespace

void bound_explicitly(const SafetyTask& task, const ProbabilityQuestion& question,
                      ProbabilityBounds& found, Context& context) {
  ExplicitMdp graph(task, context);
  for (const State& start : question.first_starts) graph.add_start(start);
  StateLister starts(task, start_sets(task, context));
  std::vector<std::int32_t> listed;
  for (std::size_t size = context.parameters().mdp_first_states; !found.is_finished; size *= 4) {
    size = std::min(size, question.most_states);
    while (graph.expanded() < size && !(graph.is_closed() && starts.finished())) {
      if (graph.is_closed()) {
        listed.clear();
        starts.list(1024, listed, context);
        for (std::size_t i = 0; i < listed.size() / task.width(); ++i) {
          graph.add_start(task.state_at(listed, i));
        }
      }
      found.fault = graph.grow(size);
      if (found.fault) return;
    }
    if (graph.starts().empty()) {
      found = {.bounds = Interval::point(0), .is_finished = true};
    } else if (graph.is_closed() && starts.finished()) {
      solve_wholly(graph, question, found, context);
    } else {
      solve_partly(graph, starts.finished(), question, found, context);
    }
    if (size == question.most_states) return;
  }
}

// The MDP has a target, then the abstract states, and then a state for each of their outcomes.
double bound_abstractly(Abstraction& abstraction, const std::vector<AbstractState*>& reached,
                        Context& context) {
  std::unordered_map<CellId, std::uint32_t> numbers{{no_cell, 0}};
  for (const AbstractState* state : reached) numbers.emplace(state->cell, numbers.size());
  Mdp mdp;
  const std::uint32_t certain = mdp.weight_of(1);
  const auto add_step_to = [&](std::uint32_t target) {
    mdp.branches.push_back({target, certain});
    mdp.end_choice();
  };
  mdp.end_state(true);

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
        mdp.branches.push_back({number, mdp.weight_of(probability)});
        outcome_targets.push_back(std::move(by_move[index]));
      }
      mdp.end_choice();
    }
    mdp.end_state(false);
  }
  for (const std::vector<std::uint32_t>& cells : outcome_targets) {
    std::ranges::for_each(cells, add_step_to);
    mdp.end_state(false);
  }
  if (starts.empty()) return 0;
  return over_starts(reduce(mdp, Optimum::greatest, context), starts, {}, context).upper;
}

}  // namespace provenn::policy
