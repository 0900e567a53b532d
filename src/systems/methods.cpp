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
#include "systems/polytope/methods.hpp"
#include "systems/reach/flowpipe.hpp"
#include "systems/reach/path_search.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

struct Entrant {
  std::unique_ptr<Method> method;  // None if the method is not for the task.
  double weight = 1;               // It scales the method's share.
  double entry_cost = 0;           // The method saves up this much work before its first turn.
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

// A look-ahead has a row and a column for each number of each step. A step solves some LPs for each
// dimension, and each of those takes about the cube of the dimension.
Entrant enter_template(const Task& task) {
  if (!task.property.last) return {};
  const auto [steps, dimension, weight] = Depth(task);
  return {template_union(task, false), weight,
          std::pow(steps * dimension, 2) + 300 * std::pow(dimension, 4)};
}

// A descent runs every step many times, and each number of a step costs some hundreds on the tape.
Entrant enter_momentum_attack(const Task& task) {
  if (task.system.step.picks.empty()) return {};
  const auto [steps, dimension, weight] = Depth(task);
  const auto runs = static_cast<double>(task.context.parameters().momentum_steps);
  return {momentum_attack(task), weight, 300 * runs * steps * dimension};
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
};

constexpr auto entries = std::to_array<Entry>({
    {"attack", falsify, &Parameters::system_attack_share},
    {"zonotope", reach, &Parameters::system_zonotope_share},
    {"unroll", unroll, &Parameters::system_unroll_share},
    {"template", [](const Task& task) { return template_union(task, true); },
     &Parameters::system_template_share, enter_template},
    {"momentum-attack", momentum_attack, &Parameters::system_momentum_share, enter_momentum_attack},
    {"recurrent-set", recurrent_set, &Parameters::system_recurrent_set_share},
    {"invariant", synthesise_invariant, &Parameters::system_invariant_share},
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

// If all give up, the reason shown is unrolling's, since that method is exact. An attack can prove
// nothing, so it goes on alone for ever only if it was asked for.
Finding take_turns(Portfolio<Entrant>& portfolio, double last_lone_turn) {
  const auto is_attack = [](const Entrant& entrant) { return entrant.name.ends_with("attack"); };
  Finding last;
  while (!portfolio.empty()) {
    const auto [entrant, work] = portfolio.next();
    if (!last.method.empty() && work > last_lone_turn && portfolio.all_of(is_attack)) break;
    Finding finding = take_turn(entrant, work);
    if (finding.kind == Finding::Kind::open) continue;
    if (finding.method.empty()) finding.method = entrant.name;
    if (finding.kind != Finding::Kind::gave_up) return finding;
    if (last.method != "unroll") last = std::move(finding);
    entrant.method.reset();
    portfolio.drop_if([](const Entrant& other) { return !other.method; });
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

Finding verify_property(const Task& task, std::string_view wanted) {
  constexpr double longest_turn = 1e13;
  const Parameters& parameters = task.context.parameters();
  const bool is_auto = wanted == "auto";
  Portfolio<Entrant> portfolio(
      {.first_turn = parameters.system_first_turn, .longest_turn = longest_turn});
  for (const auto& [name, make, share, enter] : entries) {
    if (is_auto ? share == nullptr : name != wanted) continue;
    Entrant entrant = is_auto && enter != nullptr ? enter(task) : Entrant{make(task)};
    entrant.name = name;
    const double part = is_auto ? parameters.*share * entrant.weight : 1;
    if (entrant.method) portfolio.add(std::move(entrant), part);
  }
  if (portfolio.empty()) {
    throw InputError(fmt::format("--method {} is not for {} property such as `{}`", wanted,
                                 task.property.last ? "a bounded" : "an unbounded",
                                 task.property.name));
  }
  return take_turns(portfolio, parameters.system_last_lone_turn);
}

}  // namespace provenn::systems
