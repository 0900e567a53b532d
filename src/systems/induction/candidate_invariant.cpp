#include "systems/induction/candidate_invariant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"

namespace provenn::systems {
namespace {

// The slots that are constants on every path, since no real choice or network flows into them.
std::vector<bool> discrete_slots(const System& system) {
  std::vector<bool> slots(system.slots.size(), true);
  for (std::vector<bool> before; before != slots;) {
    before = slots;
    std::vector<bool> discrete;
    for (const auto& [op, operands, index, numbers, nearest, function] : system.expressions) {
      const auto first = operands.begin() + (op == Op::select ? 1 : 0);
      const bool inherits =
          std::all_of(first, operands.end(), [&](Id id) -> bool { return discrete[id]; });
      if (op == Op::state) {
        discrete.push_back(slots[index]);
      } else {
        discrete.push_back(
            op == Op::integer_choice || op == Op::indicator || op == Op::argmax ||
            (inherits && op != Op::real_choice && op != Op::call && op != Op::function));
      }
    }
    for (std::size_t i = 0; i < slots.size(); ++i) {
      slots[i] = discrete[system.start.next[i]] && discrete[system.step.next[i]];
    }
  }
  return slots;
}

double with_few_digits(double number) {
  return round_nearest(*parse_decimal(fmt::format("{:.4g}", number)));
}

Interval inflated(Interval range, double room) {
  return rounded_outward(range + Interval{-room, room});
}

}  // namespace

CandidateInvariant::CandidateInvariant(const Task& task, Sampler& sampler, std::size_t horizon)
    : horizon_(horizon) {
  const int runs = task.context.parameters().candidate_runs;
  const System& system = task.system;
  const std::vector<std::size_t> slots = relevant_slots(system, task.property);
  const auto observe = [&](std::size_t step, const std::vector<Tape::Number>& state) {
    Point point;
    for (const std::size_t slot : slots) point.push_back(state[slot].value);
    if (std::ranges::all_of(point, [](double x) { return std::abs(x) < 1e50; })) {
      samples_.emplace_back(step, std::move(point));
    }
  };
  for (int run = 0; run < runs; ++run) {
    Sampler::Trial trial = sampler.draw(horizon);
    sampler.run(trial, {.observe = observe});
  }

  const std::vector<bool> discrete = discrete_slots(system);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    std::set<double> values;
    for (const auto& [step, point] : samples_) values.insert(point[i]);
    const Expression& next = system.expressions[system.step.next[slots[i]]];
    const bool is_clock = system.clock && system.clock->slot == slots[i] && system.clock->limit;
    is_constant_.push_back(next.op == Op::state && next.index == slots[i]);
    is_mode_.push_back(discrete[slots[i]] && (is_clock || values.size() <= 64) &&
                       std::ranges::all_of(values, [](double x) { return x == std::floor(x); }));
    spans_.push_back(values.empty() ? 1 : std::max(*values.rbegin() - *values.begin(), 1e-6));
  }
}

AbstractState::Pattern CandidateInvariant::pattern_of(const Point& point) const {
  AbstractState::Pattern pattern(point.size());
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (is_mode_[i]) pattern[i] = point[i];
  }
  return pattern;
}

// A coordinate that never changes gets no slant, since only its own side can keep it in.
Parallelotope CandidateInvariant::enclose(const AbstractState::Pattern& pattern,
                                          const std::vector<const Point*>& points,
                                          Style style) const {
  const std::size_t size = pattern.size();
  const auto count = static_cast<double>(points.size());
  // A further sample along each axis gives the set its thickness.
  std::vector<Vector> deviations(size, Vector(size));
  for (std::size_t i = 0; i < size; ++i) {
    double mean = 0;
    for (const Point* point : points) mean += (*point)[i] / count;
    deviations[i][i] = 0.3 * style.thickness * spans_[i] * std::sqrt(count);
    for (const Point* point : points) deviations[i].push_back((*point)[i] - mean);
  }

  const std::vector<bool> upright = style.slanted ? is_constant_ : std::vector<bool>(size, true);
  Parallelotope parallelotope =
      Parallelotope::fitted(pattern, std::move(deviations), spans_, upright);
  for (Parallelotope::Side& side : parallelotope.sides) {
    const double span = spans_[side.pivot];
    for (std::size_t j = 0; j < size; ++j) {
      const double effect = std::abs(side.normal[j]) * spans_[j] / span;
      side.normal[j] = effect > 1e-3 && effect < 1e6 ? with_few_digits(side.normal[j]) : 0;
    }
    for (const Point* point : points)
      side.range = hull(side.range, Interval::point(inner(side.normal, *point)));
    const double room = style.margin * side.range.width() + style.thickness * span;
    side.range = inflated(side.range, is_constant_[side.pivot] ? 1e-6 * span : room);
  }
  return parallelotope;
}

Parallelotopes CandidateInvariant::guess(Style style) const {
  std::map<AbstractState::Pattern, std::vector<const Point*>> groups;
  for (const auto& [step, point] : samples_) {
    if (2 * step >= horizon_) groups[pattern_of(point)].push_back(&point);
  }
  Parallelotopes set;
  for (const auto& [pattern, points] : groups) set.push_back(enclose(pattern, points, style));
  return set;
}

bool CandidateInvariant::include(Parallelotopes& set, const AbstractState& state) const {
  AbstractState::Pattern pattern = state.fixed;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (is_mode_[i] && !pattern[i]) return false;
    if (!is_mode_[i]) pattern[i].reset();
  }
  auto parallelotope = std::ranges::find(set, pattern, &Parallelotope::fixed);
  if (parallelotope == set.end())
    parallelotope = set.insert(parallelotope, Parallelotope::of(pattern, state.bounds.box()));
  for (Parallelotope::Side& side : parallelotope->sides) {
    const Interval reach = side.range_on(state.bounds);
    if (!reach.finite()) return false;
    if (hull(side.range, reach) == side.range) continue;
    side.range = hull(side.range, inflated(reach, 0.05 * reach.width()));
  }
  return true;
}

std::optional<AbstractState> CandidateInvariant::settled_state() const {
  const auto last =
      std::ranges::find(samples_, horizon_ - 1, &std::pair<std::size_t, Point>::first);
  if (last == samples_.end()) return std::nullopt;
  std::vector<Interval> box;
  for (const double coordinate : last->second) box.push_back(Interval::point(coordinate));
  return AbstractState{pattern_of(last->second), Zonotope::of(box)};
}

std::size_t CandidateInvariant::arrival_time(const Parallelotopes& set) const {
  std::size_t time = 0;
  for (const auto& [step, point] : samples_) {
    if (step < time) continue;
    const auto parallelotope = std::ranges::find(set, pattern_of(point), &Parallelotope::fixed);
    const auto is_inside = [&, &at = point](const Parallelotope::Side& side) {
      return side.range.contains(inner(side.normal, at));
    };
    if (parallelotope == set.end() || !std::ranges::all_of(parallelotope->sides, is_inside))
      time = step + 1;
  }
  return time;
}

}  // namespace provenn::systems
