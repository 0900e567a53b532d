#include "systems/methods.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "provenn/error.hpp"
#include "systems/bmc/milp_method.hpp"
#include "systems/falsify/falsify.hpp"
#include "systems/falsify/momentum_attack.hpp"
#include "systems/induction/invariant.hpp"
#include "systems/induction/k_induction.hpp"
#include "systems/induction/recurrent_set.hpp"
#include "systems/polytope/methods.hpp"
#include "systems/reach/flowpipe.hpp"
#include "systems/reach/path_search.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

struct Entry {
  std::string_view name;
  /// Gives nothing if the method is not for the task.
  std::unique_ptr<Method> (*make)(const Task&);
  /// Its part of the work of `auto`, in which the methods take turns in this order.
  double share;
};

constexpr auto entries = std::to_array<Entry>({
    {"attack", falsify, 0.5},
    {"zonotope", reach, 0.5},
    {"template", template_union, 8},
    {"momentum-attack", momentum_attack, 2},
    {"unroll", unroll, 1},
    {"recurrent-set", recurrent_set, 2},
    {"invariant", synthesise_invariant, 0.5},
    {"k-induction", k_induction, 0.5},
    {"induction", induction, 0},
    {"milp", solve_milp, 0},
    {"polytope", polytope_propagation, 0},
    {"polytope-cegar", polytope_cegar, 0},
    {"polytope-invariant", polytope_invariants, 0},
});

struct Entrant {
  std::string_view name;
  std::unique_ptr<Method> method;
  double share;
};

Finding take_turn(Method& method, double work) {
  try {
    return method.turn(work);
  } catch (const TooManyCases& error) {
    return Finding::gave_up(error.what());
  }
}

// An attack can prove nothing, so it goes on alone only if it was asked for.
Finding take_turns(std::vector<Entrant> entrants) {
  constexpr double first_work = 1e7;
  constexpr double most_work = 1e13;
  Finding last;
  for (double work = first_work; !entrants.empty(); work = std::min(2 * work, most_work)) {
    for (Entrant& entrant : entrants) {
      Finding finding = take_turn(*entrant.method, entrant.share * work);
      if (finding.kind == Finding::Kind::open) continue;
      if (finding.method.empty()) finding.method = entrant.name;
      if (finding.kind != Finding::Kind::gave_up) return finding;
      entrant.method.reset();
      if (last.method != "unroll") last = std::move(finding);
    }
    std::erase_if(entrants, [](const Entrant& entrant) { return !entrant.method; });
    const bool only_attack = std::ranges::all_of(
        entrants, [](const Entrant& entrant) { return entrant.name.ends_with("attack"); });
    if (only_attack && !last.method.empty() && work > 1e3 * first_work) break;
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
  std::vector<Entrant> entrants;
  for (const auto& [name, make, share] : entries) {
    if (wanted == "auto" ? share == 0 : name != wanted) continue;
    if (auto method = make(task))
      entrants.push_back({name, std::move(method), wanted == "auto" ? share : 1});
  }
  if (entrants.empty()) {
    throw InputError(fmt::format("--method {} is not for {} property such as `{}`", wanted,
                                 task.property.last ? "a bounded" : "an unbounded",
                                 task.property.name));
  }
  return take_turns(std::move(entrants));
}

}  // namespace provenn::systems
