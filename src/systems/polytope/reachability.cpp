#include "systems/polytope/reachability.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "search/decide.hpp"
#include "systems/domains/convex_hull.hpp"
#include "systems/step/unrolling.hpp"

namespace provenn::systems::polytopes {
namespace {

// The states of a set, with every value of the transition's choices.
Polytope with_choices(const ReachPolytope& set, const Transition& transition) {
  Polytope inputs = set.polytope;
  std::ranges::copy(choice_box(transition, inputs.dimension()), std::back_inserter(inputs.box));
  return inputs;
}

// The point starts with the inputs of the transition's graph.
Run::Picks picks_at_point(const Transition& transition, const Vector& point, Context& context) {
  Unrolling alone;
  const std::vector legs{alone.append(transition, {})};
  std::vector<Rational> inputs(point.begin(), point.end());
  inputs.resize(transition.graph->inputs().size());
  return alone.run_at(legs, inputs, context).start;
}

// Can a run from the set take the transition?
Query query_for(const ReachPolytope& set, const Transition& transition) {
  std::vector<Formula> parts{transition.choices, transition.guard};
  const Values& state = transition.graph->inputs();
  for (std::size_t i = 0; i < set.polytope.dimension(); ++i) {
    parts.push_back(lies_in(state[i], set.polytope.box[i]));
  }
  for (const auto& [normal, range] : set.polytope.slabs) {
    for (const auto& [sign, end] : {std::pair{1, range.upper}, std::pair{-1, range.lower}}) {
      if (!std::isfinite(end)) continue;
      Atom atom{.terms = {}, .constant = -sign * end};
      for (std::size_t i = 0; i < normal.size(); ++i) {
        atom.terms.push_back({state[i], sign * normal[i]});
      }
      parts.push_back(Formula::of(std::move(atom)));
    }
  }
  return {transition.graph, Formula::all(std::move(parts))};
}

// A star set's domain, with a last coordinate that bounds how far its outputs are from the target.
Polytope with_distance(const StarSet& star, const Vector& target) {
  Polytope domain = star.domain;
  double furthest = 1;
  for (std::size_t i = 0; i < target.size(); ++i) {
    const double wanted = target[i] - star.outputs[i].constant;
    Vector normal = star.outputs[i].weights;
    normal.resize(domain.dimension() + 1);
    normal.back() = -1;
    domain.slabs.push_back({normal, {-infinity, wanted}});
    normal.back() = 1;
    domain.slabs.push_back({normal, {wanted, infinity}});
    furthest = std::max(furthest, 2 * (star.ranges[i] - Interval::point(target[i])).magnitude());
  }
  domain.box.push_back({0, furthest});
  return domain;
}

// The mean of the extreme points along each coordinate, and of those deepest behind the slabs from
// `first_cut` on. A run through a boundary might take the other side of it.
Vector inner_point(const Polytope& domain, std::size_t first_cut, WorkMeter& meter) {
  std::vector<Vector> directions;
  for (std::size_t i = 0; i < domain.dimension(); ++i) {
    directions.push_back(unit_vector(i + 1, i));
    directions.push_back(negated(directions.back()));
  }
  for (const auto& [normal, range] : std::span(domain.slabs).subspan(first_cut)) {
    directions.push_back(range.upper == infinity ? normal : negated(normal));
  }
  Maximiser maximiser(domain, meter);
  Vector mean(domain.dimension());
  for (const Vector& direction : directions) {
    add_scaled(mean, 1 / static_cast<double>(directions.size()),
               maximiser.maximise(direction).point);
  }
  return mean;
}

}  // namespace

Reachability::Reachability(const Task& task, std::size_t most_cuts, LookAhead::Strength strength)
    : task_(task),
      most_cuts_(most_cuts),
      stepper_(task),
      meter_{task.context},
      future_(stepper_),
      look_ahead_(task, future_, strength),
      sets_(1) {}

std::size_t Reachability::remembered_sets() const {
  return task_.context.parameters().polytope_memory;
}

std::vector<Transition> Reachability::transitions(const ReachPolytope& set) {
  return set.step ? stepper_.step(set.enclosure(), *set.step) : stepper_.start();
}

std::optional<std::vector<StarSet>> Reachability::stars(const ReachPolytope& set,
                                                        const Transition& transition) {
  const Polytope inputs = with_choices(set, transition);
  work_ += 1e5 + 3e3 * static_cast<double>(transition.graph->value_count());
  if (!std::ranges::all_of(inputs.box, &Interval::finite)) return std::nullopt;
  return split_into_stars(*transition.graph, inputs, transition.guard, transition.next, most_cuts_,
                          meter_);
}

Expansion Reachability::look_and_expand(const ReachPolytope& set) {
  return expand(set, look_ahead_.judge(set));
}

Expansion Reachability::expand(const ReachPolytope& set, LookAhead::Outlook outlook) {
  if (outlook == LookAhead::Outlook::safe) return {.is_safe_ahead = true};
  if (outlook == LookAhead::Outlook::doomed) {
    const std::size_t steps_left = task_.property.last.value_or(0) + 2 - set.next_step();
    if (auto failure = confirm_from(set, set.centre, std::vector<Run::Picks>(steps_left))) {
      return {.is_ambiguous = true, .failure = std::move(failure)};
    }
  }
  Expansion expansion = expand(set);
  expansion.is_ambiguous |= outlook == LookAhead::Outlook::doomed;
  return expansion;
}

Expansion Reachability::expand(const ReachPolytope& set) {
  Expansion expansion;
  for (const Transition& transition : transitions(set)) {
    if (transition.end != Transition::End::onward) {
      examine(set, transition, expansion);
      if (expansion.failure) break;
      continue;
    }
    auto found = stars(set, transition);
    expansion.is_ambiguous |= !found;
    if (!found) continue;
    for (StarSet& star : *found) {
      for (std::size_t i = 0; i < star.ranges.size(); ++i) {
        star.ranges[i] = intersect(star.ranges[i], transition.after.bounds.rows[i].range);
      }
      if (std::ranges::any_of(star.ranges, &Interval::empty)) continue;
      expansion.onward.push_back({&set, transition.after.fixed, std::move(star)});
    }
  }
  return expansion;
}

// The star sets of a failing transition suggest runs well inside it. They include its boundary and
// relax what they do not cut, so only the exact search can show that no run takes it.
void Reachability::examine(const ReachPolytope& set, const Transition& failure,
                           Expansion& expansion) {
  const auto found = stars(set, failure);
  if (found && found->empty()) return;
  const bool is_reached = !set.step || !set.parents.empty();
  const auto try_point = [&](const Vector& point) {
    Vector state = point;
    state.resize(set.polytope.dimension());
    expansion.failure =
        confirm_from(set, std::move(state), {picks_at_point(failure, point, task_.context)});
    expansion.is_ambiguous |= expansion.failure.has_value();
    return expansion.failure.has_value();
  };
  if (is_reached && found &&
      try_point(inner_point(found->front().domain, set.polytope.slabs.size(), meter_))) {
    return;
  }

  const Decision decision = decide(query_for(set, failure), task_.context,
                                   {.work = 1e9, .threads = 1, .any_witness = true});
  work_ += decision.work;
  expansion.is_ambiguous |= !decision.holds();
  if (is_reached && decision.witness) {
    Vector point(decision.witness->inputs.size());
    std::ranges::transform(decision.witness->inputs, point.begin(), round_nearest);
    try_point(point);
  }
}

// Each step back finds the state and choices that lead nearest to the state after. The sets may
// hold more than is reachable, so only the replay counts.
std::optional<Finding> Reachability::confirm_from(const ReachPolytope& set, Vector state,
                                                  std::vector<Run::Picks> later) {
  std::deque<Run::Picks> stages(later.begin(), later.end());
  for (const ReachPolytope* current = &set; current->step;) {
    const ReachPolytope* best_parent = nullptr;
    Transition best_way;
    Polytope best;  // The inputs that lead as near as any.
    for (const ReachPolytope* parent : current->parents) {
      for (const Transition& way : transitions(*parent)) {
        if (way.end != Transition::End::onward || way.after.fixed != current->fixed) continue;
        for (const StarSet& star : stars(*parent, way).value_or(std::vector<StarSet>{})) {
          Polytope near = with_distance(star, state);
          const Vector closer = negated(unit_vector(near.dimension(), near.dimension() - 1));
          const Support nearest = Maximiser(near, meter_).maximise(closer);
          Interval& distance = near.box.back();
          distance.upper = nearest.point.back() + 1e-12 * distance.upper;
          if (nearest.is_empty() ||
              (best_parent != nullptr && distance.upper >= best.box.back().upper)) {
            continue;
          }
          best_parent = parent;
          best_way = way;
          best = std::move(near);
        }
      }
    }
    if (best_parent == nullptr) return std::nullopt;
    current = best_parent;
    state = inner_point(best, current->polytope.slabs.size(), meter_);
    stages.push_front(picks_at_point(best_way, state, task_.context));
    state.resize(current->polytope.dimension());
  }
  return confirm(task_, {stages.front(), {stages.begin() + 1, stages.end()}});
}

const ReachPolytope* Reachability::keep_hull(std::vector<Branch> branches) {
  std::vector<StarSet> parts;
  parts.reserve(branches.size());
  for (Branch& branch : branches) parts.push_back(std::move(branch.star));
  Image image(std::move(parts), meter_);
  if (image.is_empty()) return nullptr;
  const ReachPolytope* const parent = branches.front().parent;
  ReachPolytope set = ReachPolytope::around(image, convex_hull(image, task_.context),
                                            parent->next_step(), std::move(branches.front().fixed));
  set.parents = {parent};
  return &keep(std::move(set));
}

ReachPolytope& Reachability::keep(ReachPolytope set) {
  assert(!set.parents.empty());
  const std::size_t count = set.polytope.slabs.size() - set.frame.size();
  task_.context.count("polytopes");
  task_.context.count("facets", count);
  task_.context.count("most facets", std::max(most_facets_, count) - most_facets_);
  most_facets_ = std::max(most_facets_, count);
  return sets_.emplace_back(std::move(set));
}

}  // namespace provenn::systems::polytopes
