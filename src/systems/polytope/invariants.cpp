#include "systems/polytope/invariants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "base/parameters.hpp"
#include "systems/polytope/template.hpp"

namespace provenn::systems::polytopes {
namespace {

// Each step of a phase is checked alone, so a clock that runs longer than this is not followed.
constexpr std::size_t longest_phase = 10000;

// Moves each end that the image passes to `room` beyond it. Returns whether one moved.
bool relax_ends(Interval& range, Interval reach, double room) {
  const double extra = room + 1e-9 * std::min(std::abs(reach.lower), std::abs(reach.upper));
  const Interval before = range;
  if (reach.lower < range.lower) range.lower = reach.lower - extra;
  if (reach.upper > range.upper) range.upper = reach.upper + extra;
  return range != before;
}

std::string constraint_text(const Slab& slab, const std::vector<std::string>& names) {
  std::string sum;
  for (std::size_t i = 0; i < slab.normal.size(); ++i) {
    const double weight = slab.normal[i];
    if (weight == 0) continue;
    if (weight < 0 || !sum.empty()) sum += weight < 0 ? (sum.empty() ? "-" : " - ") : " + ";
    sum += std::abs(weight) == 1 ? names[i] : fmt::format("{}*{}", std::abs(weight), names[i]);
  }
  const auto [lower, upper] = slab.range;
  return fmt::format("\n    {}{} <= {}", lower == -infinity ? "" : fmt::format("{} <= ", lower),
                     sum, upper);
}

}  // namespace

bool Invariants::cover(const ReachPolytope& set) {
  return set.step && std::ranges::any_of(invariants_, [&](const Invariant& invariant) {
           return invariant.first <= *set.step && *set.step <= invariant.last.value_or(*set.step) &&
                  contains(invariant.polytope, set.polytope, reachability_.meter());
         });
}

bool Invariants::learn(const ReachPolytope& set) {
  if (!set.step) return false;
  const double before = reachability_.work();
  const bool learned =
      grow(seed_of(set, *set.step), *set.step, parameters().polytope_invariant_phases);
  work_ += reachability_.work() - before;
  return learned;
}

// Facets never turn as they are relaxed. A set's own are too many or too few, and fit its past, so
// the candidate takes those that its future asks for.
Polytope Invariants::seed_of(const ReachPolytope& set, std::size_t step) {
  const AbstractState::Pattern clock = reachability_.stepper().box_at(step, set.polytope.box).fixed;
  Polytope seed = set.polytope;
  for (std::size_t i = 0; i < seed.dimension(); ++i) {
    const double sliver = 1e-9 * std::max(seed.box[i].magnitude(), 1e-3);
    if (!clock[i]) seed.box[i] = seed.box[i] + Interval{-sliver, sliver};
  }
  Image itself({StarSet::identity(seed)}, reachability_.meter());
  if (itself.is_empty()) return seed;
  seed.slabs = itself.enclose(choose_normals(itself, reachability_.future(), step));
  std::ranges::copy(set.frame, std::back_inserter(seed.slabs));
  return seed;
}

bool Invariants::grow(Polytope polytope, std::size_t first, std::size_t phases_left) {
  const Box everything(polytope.dimension(), Interval::whole());
  const auto clock_at = [&](std::size_t step) {
    return reachability_.stepper().box_at(step, everything).fixed;
  };
  const AbstractState::Pattern clock = clock_at(first);
  for (std::size_t i = 0; i < clock.size(); ++i) {
    if (clock[i]) polytope.box[i] = Interval::whole();
  }
  Join join = Join::relaxed;
  for (std::size_t joins = 0;
       joins < parameters().polytope_invariant_joins && join == Join::relaxed; ++joins) {
    join = join_with_image(polytope, first);
  }
  if (join != Join::contained) return false;

  // Once the clock has stopped, all steps of an unbounded property are the same.
  const auto& horizon = reachability_.task().property.last;
  Invariant invariant{polytope, first, horizon};
  for (std::size_t step = first + 1;
       horizon ? step <= *horizon : clock_at(step) != clock_at(step - 1); ++step) {
    if (!horizon && step - first > longest_phase) return false;
    Polytope trial = polytope;
    join = join_with_image(trial, step);
    if (join == Join::unsafe) return false;
    if (join == Join::contained) continue;
    // The phase is over, and runs leave it from the polytope.
    if (!(horizon && is_safe_from(place(polytope, step))) &&
        (phases_left == 1 || !grow(polytope, step, phases_left - 1))) {
      return false;
    }
    invariant.last = step;
    break;
  }
  reachability_.task().context.count("invariants");
  invariants_.push_back(std::move(invariant));
  return true;
}

// Propagates a set with one polytope for each activation pattern, until the look-ahead takes over.
bool Invariants::is_safe_from(ReachPolytope exit) {
  std::deque<ReachPolytope> queue{std::move(exit)};
  for (std::size_t done = 0; !queue.empty(); queue.pop_front(), ++done) {
    const ReachPolytope& set = queue.front();
    const auto outlook = reachability_.look_ahead().judge(set);
    if (outlook == LookAhead::Outlook::safe) continue;
    if (outlook == LookAhead::Outlook::doomed ||
        done + queue.size() > parameters().polytope_invariant_exits)
      return false;
    Expansion expansion = reachability_.expand(set);
    if (expansion.is_ambiguous) return false;
    for (Branch& branch : expansion.onward) {
      Image image({std::move(branch.star)}, reachability_.meter());
      if (image.is_empty()) continue;
      auto slabs = image.enclose(choose_normals(image, reachability_.future(), set.next_step()));
      queue.push_back(
          ReachPolytope::around(image, std::move(slabs), set.next_step(), std::move(branch.fixed)));
    }
  }
  return true;
}

// The constraint-relaxation join: each facet moves outward until the image is inside.
Invariants::Join Invariants::join_with_image(Polytope& polytope, std::size_t step) {
  const ReachPolytope set = place(polytope, step);
  Expansion expansion = reachability_.expand(set);
  if (expansion.is_ambiguous || expansion.onward.size() > parameters().polytope_invariant_stars)
    return Join::unsafe;
  if (expansion.onward.empty()) return Join::contained;
  std::vector<StarSet> stars;
  stars.reserve(expansion.onward.size());
  for (Branch& branch : expansion.onward) stars.push_back(std::move(branch.star));
  Image image(std::move(stars), reachability_.meter());
  if (image.is_empty()) return Join::contained;

  const double widening = parameters().polytope_invariant_widening;
  bool moved = false;
  for (std::size_t i = 0; i < polytope.dimension(); ++i) {
    moved |= relax_ends(polytope.box[i], image.box()[i], widening * image.box()[i].width());
    if (!set.fixed[i] && !(polytope.box[i].magnitude() < 1e30)) return Join::unsafe;
  }
  for (auto& [normal, range] : polytope.slabs) {
    const Interval reach = range.lower == -infinity
                               ? Interval{-infinity, image.support(normal).bound}
                               : image.range(normal);
    if (reach.upper == -infinity) continue;
    moved |= relax_ends(range, reach, widening * width_along(image.frame(), normal));
  }
  return moved ? Join::relaxed : Join::contained;
}

ReachPolytope Invariants::place(const Polytope& polytope, std::size_t step) {
  ReachPolytope set{step, reachability_.stepper().box_at(step, polytope.box).fixed, polytope};
  for (std::size_t i = 0; i < set.fixed.size(); ++i) {
    if (const auto& time = set.fixed[i]) set.polytope.box[i] = Interval::around(*time);
  }
  Image itself({StarSet::identity(set.polytope)}, reachability_.meter());
  if (!itself.is_empty()) set.frame = itself.frame();
  return set;
}

std::string Invariants::describe() const {
  if (invariants_.empty()) return ".";
  std::vector<std::string> names;
  for (const std::size_t slot : reachability_.stepper().slots()) {
    names.push_back(reachability_.task().system.slots[slot]);
  }
  std::string text = ", or it enters an inductive polytope:";
  const std::size_t shown = std::min<std::size_t>(invariants_.size(), 3);
  for (const auto& [polytope, first, last] : std::span(invariants_).first(shown)) {
    text += last ? fmt::format("\n  from step {} to {}", first, *last)
                 : fmt::format("\n  from step {} on", first);
    for (std::size_t i = 0; i < polytope.dimension(); ++i) {
      if (polytope.box[i].finite())
        text += constraint_text({unit_vector(i + 1, i), polytope.box[i]}, names);
    }
    for (const Slab& slab : polytope.slabs) text += constraint_text(slab, names);
  }
  if (shown < invariants_.size())
    text += fmt::format("\n  and {} more", invariants_.size() - shown);
  return text;
}

}  // namespace provenn::systems::polytopes
