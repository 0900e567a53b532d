#include "systems/methods.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "provenn/error.hpp"
#include "search/portfolio.hpp"
#include "systems/bmc/milp_method.hpp"
#include "systems/falsify/methods.hpp"
#include "systems/induction/methods.hpp"
#include "systems/liveness/eventually.hpp"
#include "systems/polytope/methods.hpp"
#include "systems/reach/path_search.hpp"
#include "systems/reach/reachability_method.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

struct Entrant {
  std::unique_ptr<Method> method;  // None if the method is not for the task.
  double weight = 1;               // It scales the method's share.
  double entry_cost = 0;           // The method saves up this much work before its first turn.
  bool can_prove = true;
  std::string_view name{};
};

// The methods for long runs handle one step at a time, so their cost grows with the horizon only
// linearly, but steeply with the dimension of a step: its state and its picks. Unrolling is the
// reverse. So the ratio of the two says how much of their share these methods deserve. They cannot
// stop within a step or a descent, so they wait until their turns would have paid for one.
struct Depth {
  explicit Depth(const Task& task)
      : steps(static_cast<double>(task.property.last.value_or(0)) + 1),
        dimension(static_cast<double>(relevant_slots(task.system, task.property).size() +
                                      task.system.step.picks.size())),
        weight(std::min(
            steps / std::max(dimension, 1.0) / task.context.parameters().system_full_depth, 1.0)) {}

  double steps;
  double dimension;
  double weight;
};

double curve_factor(const Task& task) {
  return find_curve(task.system, task.property).empty()
             ? 1
             : task.context.parameters().system_curve_factor;
}

// The attack cannot stop within its first runs, each of which goes to the end of the window.
Entrant enter_attack(const Task& task) {
  const Depth depth(task);
  return {falsify(task), 1, 2000 * depth.steps * depth.dimension, false};
}

// Over a few steps of a piecewise-linear system, unrolling does better than any refinement of
// zonotopes. For an unbounded property, they only say how far the runs are safe.
Entrant enter_zonotope(const Task& task) {
  const double curved = curve_factor(task);
  const double least = task.context.parameters().reach_minor_share;
  if (task.property.last)
    return {reach(task), curved > 1 ? curved : std::max(Depth(task).weight, least)};
  return {count_safe_steps(task), 0.5, task.context.parameters().system_second_thoughts, false};
}

// The methods for unbounded properties answer a bounded one only if they prove more than it asks.
// That pays the more, the longer its horizon is beside the time that a loop takes to settle.
template <std::unique_ptr<Method> (*Make)(const Task&), bool LikesCurves>
Entrant enter_closure(const Task& task) {
  const Parameters& parameters = task.context.parameters();
  const double weight = LikesCurves ? curve_factor(task) / 2 + 0.5 : 1;
  if (!task.property.last) return {Make(task), weight};
  const double length = static_cast<double>(*task.property.last + 1) /
                        static_cast<double>(4 * parameters.candidate_horizon);
  return {Make(task), weight * std::min(length, 8.0) / 2, parameters.system_second_thoughts};
}

// An invariant holds from step 0, where a property with a later window seldom does.
Entrant enter_invariant(const Task& task) {
  return task.property.first == 0 ? enter_closure<synthesise_invariant, false>(task) : Entrant{};
}

Entrant enter_recurrent_zonotope(const Task& task) {
  if (task.system.step.picks.empty()) return {};
  Entrant entrant = enter_closure<recurrent_zonotope, false>(task);
  entrant.weight /= 2;
  entrant.entry_cost = task.context.parameters().system_second_thoughts;
  return entrant;
}

// A look-ahead bounds each neuron of each step by a pass through all the weights. A step solves
// some LPs for each dimension and each neuron, and each of those takes about the cube of the
// dimension.
Entrant enter_template(const Task& task) {
  if (!task.property.last) return {};
  const auto [steps, dimension, weight] = Depth(task);
  constexpr double few_neurons = 40;  // Each further one may double the star sets of a step.
  double neurons = 0;
  double weights = 0;
  for (const auto& network : task.system.networks) {
    for (const Node& node : network->nodes()) {
      neurons += is_extremum(node.operation) || node.function != nullptr ? node.size : 0;
      weights +=
          node.operation == Operation::linear ? static_cast<double>(node.coefficients->size()) : 0;
    }
  }
  return {
      template_union(task, false),
      weight * std::min(std::pow(few_neurons / (neurons + 1), 2), 1.0) / curve_factor(task),
      steps * steps * (dimension * dimension + neurons * weights) + 300 * std::pow(dimension, 4)};
}

// A descent runs every step many times, and each number of a step costs some hundreds on the tape.
Entrant enter_momentum_attack(const Task& task) {
  if (task.system.step.picks.empty()) return {};
  const auto [steps, dimension, weight] = Depth(task);
  const auto runs = static_cast<double>(task.context.parameters().momentum_steps);
  return {momentum_attack(task), weight, 300 * runs * steps * dimension, false};
}

struct Entry {
  std::string_view name;
  /// Gives nothing if the method is not for the task.
  std::unique_ptr<Method> (*make)(const Task&);
  /// Its part of the work of `auto`, in which the methods take turns in this order. Those with none
  /// are the papers' own algorithms, which serve as baselines.
  double Parameters::* share = nullptr;
  /// Takes the place of `make` in `auto`.
  Entrant (*enter)(const Task&) = nullptr;
  /// Whether it goes through differential equations. The others need each step as an exact graph.
  bool integrates = false;
};

constexpr auto entries = std::to_array<Entry>({
    {"attack", falsify, &Parameters::system_attack_share, enter_attack, true},
    {"zonotope", reach, &Parameters::system_zonotope_share, enter_zonotope, true},
    {"unroll", unroll, &Parameters::system_unroll_share},
    {"momentum-attack", momentum_attack, &Parameters::system_momentum_share, enter_momentum_attack,
     true},
    {"template", [](const Task& task) { return template_union(task, true); },
     &Parameters::system_template_share, enter_template},
    {"recurrent-set", recurrent_set, &Parameters::system_recurrent_set_share,
     enter_closure<recurrent_set, true>, true},
    {"recurrent-zonotope", recurrent_zonotope, &Parameters::system_recurrent_set_share,
     enter_recurrent_zonotope, true},
    {"invariant", synthesise_invariant, &Parameters::system_invariant_share, enter_invariant, true},
    {"k-induction", k_induction, &Parameters::system_k_induction_share},
    {"induction", induction},
    {"milp", solve_milp},
    {"polytope", polytope_propagation},
    {"polytope-cegar", polytope_cegar},
    {"polytope-invariant", polytope_invariants},
});

Finding take_turn(Entrant& entrant, double work) {
  entrant.entry_cost -= work;
  if (entrant.entry_cost > 0) return {};
  try {
    return entrant.method->turn(work);
  } catch (const TooManyCases& error) {
    return Finding::gave_up(error.what());
  }
}

void keep_better(std::optional<ProvedStarts>& best, const Entrant& entrant) {
  const auto merit = [](const ProvedStarts& starts) {
    return std::pair(proved_share(starts), least_safe_steps(starts));
  };
  std::optional<ProvedStarts> found = entrant.method->proved_starts();
  if (found && (!best || merit(*found) > merit(*best))) best = std::move(found);
}

// Freeing large sets can outlast a watchdog's patience, so it hears of the starts beforehand.
void report_starts(const Portfolio<Entrant>& portfolio, Context& context,
                   std::optional<ProvedStarts>& best) {
  portfolio.for_each([&](const Entrant& entrant) { keep_better(best, entrant); });
  if (best) context.report_starts(*best, proved_share(*best));
}

// If all give up, the reason shown is unrolling's, since that method is exact. A method that can
// prove nothing goes on alone for ever only if it was asked for. An obstacle ends all the others.
Finding take_turns(Portfolio<Entrant>& portfolio, Context& context,
                   std::optional<ProvedStarts>& starts) {
  constexpr double long_turn = 1e9;
  const double last_lone_turn = context.parameters().system_last_lone_turn;
  const auto proves_nothing = [](const Entrant& entrant) { return !entrant.can_prove; };
  Finding last;
  while (!portfolio.empty()) {
    const auto [entrant, work] = portfolio.next();
    if (!last.method.empty() && work > last_lone_turn && portfolio.all_of(proves_nothing)) break;
    if (work > long_turn) report_starts(portfolio, context, starts);
    Finding finding = take_turn(entrant, work);
    if (finding.method.empty()) finding.method = entrant.name;
    if (finding.kind == Finding::Kind::holds || finding.kind == Finding::Kind::failed)
      return finding;
    const bool has_given_up = finding.kind == Finding::Kind::gave_up;
    const bool is_hopeless = !finding.obstacle.empty();
    if (!has_given_up && !is_hopeless) continue;
    if (last.obstacle.empty() && last.method != "unroll") {
      last = std::move(finding);
      last.kind = Finding::Kind::gave_up;
      if (is_hopeless) last.text = last.obstacle;
    }
    portfolio.drop_if([&, name = entrant.name](const Entrant& other) {
      const bool is_out = (has_given_up && other.name == name) || (is_hopeless && other.can_prove);
      if (is_out) keep_better(starts, other);
      return is_out;
    });
  }
  return last;
}

}  // namespace

std::span<const std::string_view> method_names() {
  static constexpr auto names = [] {
    std::array<std::string_view, 1 + entries.size()> all{"auto"};
    std::ranges::transform(entries, all.begin() + 1, &Entry::name);
    return all;
  }();
  return names;
}

Finding verify_property(const Task& task, std::string_view wanted,
                        std::optional<ProvedStarts>* starts) {
  constexpr double longest_turn = 1e13;
  const Parameters& parameters = task.context.parameters();
  const bool is_auto = wanted == "auto";
  Portfolio<Entrant> portfolio(
      {.first_turn = parameters.system_first_turn, .longest_turn = longest_turn});
  const bool is_continuous = needs_integrator(task.system, task.property);
  if (task.property.is_liveness()) {
    if (!is_auto) {
      throw InputError(fmt::format("--method {} is not for an unbounded `eventually` such as `{}`",
                                   wanted, task.property.name));
    }
    portfolio.add({.method = deepen(task), .name = "deepening"});
  }
  for (const auto& [name, make, share, enter, integrates] : entries) {
    if (task.property.is_liveness() || (is_auto ? share == nullptr : name != wanted)) continue;
    if (is_continuous && !integrates) {
      if (is_auto) continue;
      throw InputError(fmt::format("--method {} is not for differential equations", wanted));
    }
    Entrant entrant = is_auto && enter != nullptr ? enter(task) : Entrant{make(task)};
    entrant.name = name;
    const double part = is_auto ? parameters.*share * entrant.weight : 1;
    if (entrant.method) portfolio.add(std::move(entrant), part);
  }
  if (portfolio.empty()) {
    throw InputError(fmt::format("--method {} is not for {} property such as `{}`{}", wanted,
                                 task.property.last ? "a bounded" : "an unbounded",
                                 task.property.name,
                                 wanted.starts_with("recurrent") || wanted == "invariant"
                                     ? ", which no closed set of states implies"
                                     : ""));
  }
  std::optional<ProvedStarts> best;
  const auto hand_over_starts = [&] {
    report_starts(portfolio, task.context, best);
    if (starts != nullptr) *starts = std::move(best);
  };
  try {
    Finding finding = take_turns(portfolio, task.context, best);
    if (finding.kind == Finding::Kind::gave_up) hand_over_starts();
    return finding;
  } catch (const Stopped&) {
    hand_over_starts();
    throw;
  }
}

}  // namespace provenn::systems
