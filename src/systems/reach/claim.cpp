#include "systems/reach/claim.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "systems/step/unrolling.hpp"

namespace provenn::systems {
namespace {

std::vector<Term> terms_of(const Parallelotope::Side& side, const Values& coordinates, int sign) {
  std::vector<Term> terms{{coordinates[side.pivot], sign}};
  for (std::size_t i = 0; i < side.normal.size(); ++i) {
    if (i != side.pivot && side.normal[i] != 0)
      terms.push_back({coordinates[i], sign * side.normal[i]});
  }
  return terms;
}

std::string describe_side(const Parallelotope::Side& side, const std::vector<std::string>& names) {
  std::string sum = names[side.pivot];
  for (std::size_t i = 0; i < side.normal.size(); ++i) {
    const double slant = side.normal[i];
    if (i != side.pivot && slant != 0)
      sum += fmt::format(" {} {}*{}", slant < 0 ? '-' : '+', std::abs(slant), names[i]);
  }
  if (std::isfinite(side.range.lower)) sum = fmt::format("{} <= {}", side.range.lower + 0.0, sum);
  if (std::isfinite(side.range.upper)) sum = fmt::format("{} <= {}", sum, side.range.upper + 0.0);
  return sum;
}

// A transition from no state, with a choice for each side, whose next states are exactly the set's.
Transition entrance(const Parallelotope& parallelotope) {
  const auto& [fixed, sides] = parallelotope;
  Graph graph;
  Transition way{.next = Values(fixed.size()), .after = parallelotope.enclosure()};
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    if (fixed[i]) way.next[i] = graph.add_constants(Coefficients(std::vector{*fixed[i]})).front();
  }
  std::vector<Formula> ranges;
  for (const Parallelotope::Side& side : sides) {
    Values operands = graph.add_inputs(1);
    ranges.push_back(lies_in(operands[0], side.range));
    std::vector<double> weights{1};
    for (std::size_t i = 0; i < side.normal.size(); ++i) {
      if (i == side.pivot || side.normal[i] == 0) continue;
      operands.push_back(way.next[i]);
      weights.push_back(-side.normal[i]);
    }
    if (operands.size() > 1)
      operands = graph.add_linear(std::make_shared<Coefficients>(weights), operands);
    way.next[side.pivot] = operands[0];
  }
  way.choices = Formula::all(std::move(ranges));
  way.graph = std::make_shared<const Graph>(std::move(graph));
  return way;
}

}  // namespace

Formula outside(const Parallelotopes& set, const AbstractState& state, const Values& coordinates) {
  std::vector<Formula> outside_each;
  for (const Parallelotope& parallelotope : set) {
    std::vector<Formula> ways;
    for (std::size_t i = 0; i < coordinates.size(); ++i) {
      if (!parallelotope.fixed[i]) continue;
      if (state.fixed[i]) {
        ways.push_back(Formula::constant(state.fixed[i] != parallelotope.fixed[i]));
        continue;
      }
      for (const int sign : {-1, 1}) {
        ways.push_back(
            Formula::of({{{coordinates[i], sign}}, -sign * *parallelotope.fixed[i], true}));
      }
    }
    for (const Parallelotope::Side& side : parallelotope.sides) {
      const Interval reach = side.range_on(state.bounds);
      const auto [lower, upper] = side.range;
      if (reach.lower < lower)
        ways.push_back(Formula::of({terms_of(side, coordinates, 1), -lower, true}));
      if (reach.upper > upper)
        ways.push_back(Formula::of({terms_of(side, coordinates, -1), upper, true}));
    }
    outside_each.push_back(Formula::any(std::move(ways)));
  }
  return Formula::all(std::move(outside_each));
}

std::string describe(const Parallelotopes& set, const Task& task) {
  constexpr std::size_t most_shown = 100;
  std::vector<std::string> names;
  const Stepper stepper(task);
  for (const std::size_t slot : stepper.slots()) {
    const auto& clock = task.system.clock;
    names.push_back(clock && clock->slot == slot && clock->limit
                        ? fmt::format("min(step, {})", *clock->limit)
                        : task.system.slots[slot]);
  }
  std::string text = set.empty() ? "\n    false" : "";
  for (std::size_t k = 0; k < std::min(set.size(), most_shown); ++k) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto& number = set[k].fixed[i];
      if (!number) continue;
      parts.push_back(fmt::format("{} == {}", names[i], number->get_str()));
    }
    for (const Parallelotope::Side& side : set[k].sides) {
      if (side.range != Interval::whole()) parts.push_back(describe_side(side, names));
    }
    if (parts.empty()) parts.emplace_back("true");
    text += fmt::format("\n    {}{}", k == 0 ? "" : "or ",
                        fmt::join(parts, set.size() == 1 ? "\n    and " : " and "));
  }
  if (set.size() > most_shown)
    text += fmt::format("\n    or one of {} more", set.size() - most_shown);
  return text;
}

std::string describe(const Container& container, const Task& task) {
  std::vector<Interval> box = container.state().bounds.box();
  std::ranges::transform(box, box.begin(), rounded_outward);
  return describe({Parallelotope::of(container.state().fixed, box)}, task);
}

std::vector<Transition> Claim::entrances(Stepper& stepper) const {
  if (origin == nullptr) return stepper.start();
  std::vector<Transition> ways;
  ways.reserve(origin->size());
  for (const Parallelotope& parallelotope : *origin) ways.push_back(entrance(parallelotope));
  return ways;
}

}  // namespace provenn::systems
