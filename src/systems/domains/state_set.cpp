#include "systems/domains/state_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "systems/step/unrolling.hpp"

namespace provenn::systems {
namespace {

std::vector<Term> terms_of(const Patch::Side& side, const Values& state, int sign) {
  std::vector<Term> terms{{state[side.pivot], sign}};
  for (std::size_t i = 0; i < side.slant.size(); ++i) {
    if (side.slant[i] != 0) terms.push_back({state[i], sign * side.slant[i]});
  }
  return terms;
}

std::string describe_side(const Patch::Side& side, const std::vector<std::string>& names) {
  std::string sum = names[side.pivot];
  for (std::size_t i = 0; i < side.slant.size(); ++i) {
    const double slant = side.slant[i];
    if (slant != 0)
      sum += fmt::format(" {} {}*{}", slant < 0 ? '-' : '+', std::abs(slant), names[i]);
  }
  if (std::isfinite(side.range.lower)) sum = fmt::format("{} <= {}", side.range.lower + 0.0, sum);
  if (std::isfinite(side.range.upper)) sum = fmt::format("{} <= {}", sum, side.range.upper + 0.0);
  return sum;
}

}  // namespace

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Interval rounded_outward(Interval range) {
  const auto up = [&](double end) {
    const double size = range.finite() ? range.width() : std::abs(end);
    if (end == std::floor(end) || !(size > 1e-12) || size > 1e12) return end;
    const double scale = std::pow(10, std::max(2 - std::floor(std::log10(size)), 0.0));
    const double whole = std::floor(end * scale);
    return whole / scale >= end ? whole / scale : std::max((whole + 1) / scale, end);
  };
  return {-up(-range.lower), up(range.upper)};
}

double with_few_digits(double number) {
  return round_nearest(*parse_decimal(fmt::format("{:.4g}", number)));
}

Patch Patch::of(Cell::Pattern fixed, std::span<const Interval> box) {
  Patch patch{std::move(fixed)};
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (!patch.fixed[i]) patch.sides.push_back({i, box[i]});
  }
  return patch;
}

Interval Patch::range_on(const Side& side, const Zonotope& set) {
  if (side.slant.empty()) return set.rows[side.pivot].range;
  std::vector<double> direction = side.slant;
  direction[side.pivot] = 1;
  return set.along(direction).range;
}

bool Patch::covers(const Cell& cell) const {
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    if (fixed[i] && fixed[i] != cell.fixed[i]) return false;
  }
  return std::ranges::all_of(sides, [&](const Side& side) {
    return hull(range_on(side, cell.bounds), side.range) == side.range;
  });
}

Cell Patch::cell() const {
  Zonotope set{std::vector<AffineForm>(fixed.size())};
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    if (fixed[i]) set.rows[i] = AffineForm::within(Interval::around(*fixed[i]));
  }
  for (const Side& side : sides) {
    set.free(side.pivot, side.range);
    if (side.slant.empty()) continue;
    std::vector<double> direction(fixed.size());
    std::ranges::transform(side.slant, direction.begin(), std::negate());
    direction[side.pivot] = 1;
    set.rows[side.pivot] = set.along(direction);
  }
  return {fixed, std::move(set)};
}

Transition Patch::entrance() const {
  Graph graph;
  Transition way{.next = Values(fixed.size()), .after = cell()};
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    if (fixed[i]) way.next[i] = graph.add_constants(Coefficients(std::vector{*fixed[i]})).front();
  }
  std::vector<Formula> ranges;
  for (const Side& side : sides) {
    Values operands = graph.add_inputs(1);
    ranges.push_back(lies_in(operands[0], side.range));
    std::vector<double> weights{1};
    for (std::size_t i = 0; i < side.slant.size(); ++i) {
      if (side.slant[i] == 0) continue;
      operands.push_back(way.next[i]);
      weights.push_back(-side.slant[i]);
    }
    if (operands.size() > 1)
      operands = graph.add_linear(std::make_shared<Coefficients>(weights), operands);
    way.next[side.pivot] = operands[0];
  }
  way.choices = Formula::all(std::move(ranges));
  way.graph = std::make_shared<const Graph>(std::move(graph));
  return way;
}

bool covers(const StateSet& set, const Cell& cell) {
  return std::ranges::any_of(set, [&](const Patch& patch) { return patch.covers(cell); });
}

Formula outside(const StateSet& set, const Cell& cell, const Values& state) {
  std::vector<Formula> outside_each;
  for (const Patch& patch : set) {
    std::vector<Formula> ways;
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (!patch.fixed[i]) continue;
      if (cell.fixed[i]) {
        ways.push_back(Formula::constant(cell.fixed[i] != patch.fixed[i]));
        continue;
      }
      for (const int sign : {-1, 1}) {
        ways.push_back(Formula::of({{{state[i], sign}}, -sign * *patch.fixed[i], true}));
      }
    }
    for (const Patch::Side& side : patch.sides) {
      const Interval reach = Patch::range_on(side, cell.bounds);
      const auto [lower, upper] = side.range;
      if (reach.lower < lower)
        ways.push_back(Formula::of({terms_of(side, state, 1), -lower, true}));
      if (reach.upper > upper)
        ways.push_back(Formula::of({terms_of(side, state, -1), upper, true}));
    }
    outside_each.push_back(Formula::any(std::move(ways)));
  }
  return Formula::all(std::move(outside_each));
}

std::string describe(const StateSet& set, const Task& task) {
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
    for (const Patch::Side& side : set[k].sides) {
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

std::vector<Transition> Claim::entrances(Stepper& stepper) const {
  if (origin == nullptr) return stepper.start();
  std::vector<Transition> ways;
  ways.reserve(origin->size());
  for (const Patch& patch : *origin) ways.push_back(patch.entrance());
  return ways;
}

}  // namespace provenn::systems
