#include "systems/polytope/look_ahead.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/parameters.hpp"
#include "bounds/condense.hpp"
#include "bounds/refutation.hpp"
#include "model/evaluate.hpp"
#include "systems/step/unrolling.hpp"

namespace provenn::systems::polytopes {
namespace {

bool holds_everywhere(const Goal& goal, std::size_t part, const Goal::Open& open,
                      const Skeleton& skeleton, Crown& crown) {
  const Goal::Part& what = goal.parts()[part];
  if (what.kind == Formula::Kind::atom) {
    crown.enclose(skeleton, std::vector{skeleton.atom(what.atom)});
    return crown.enclosure(0).upper < 0;
  }
  const bool all = what.kind == Formula::Kind::all;
  bool result = all;
  goal.for_open_children(part, open, [&](std::size_t child) {
    if (result == all) result = holds_everywhere(goal, child, open, skeleton, crown);
  });
  return result;
}

std::size_t count_weights(const Graph& graph) {
  std::size_t weights = 0;
  for (const Node& node : graph.nodes()) {
    if (node.operation == Operation::linear) weights += node.coefficients->size();
  }
  return weights;
}

// A pass multiplies the weights by forms in the variables so far, and bounds each unit by going
// back through the others, once more for each step of ascent. One that fails has run up to its
// limit.
double pass_work(const Graph& graph, std::size_t weights, std::size_t inputs,
                 const std::optional<Condensed>& condensed, const CondenseOptions& options) {
  const auto units =
      static_cast<double>(condensed ? condensed->skeleton.units().size() : options.most_units);
  const double variables = static_cast<double>(inputs) + units;
  const double substitution = condensed ? condensed->skeleton.pass_work() : units * variables / 2;
  return 2e3 * static_cast<double>(graph.value_count()) + static_cast<double>(weights) * variables +
         units * substitution + 300 * static_cast<double>(options.steps) * units * variables;
}

// The points Σ y · edge, for y in the sides' ranges. Each y is its side's normal · x.
struct Parallelotope {
  std::vector<Slab> sides;
  std::vector<Vector> edges;
};

// A frame around a thin slice reaches far into its neighbours, and a run's future depends most on
// just that. So the slice's own slab replaces the frame's side that is most to blame. The
// edges need not be exact, since the `residual` encloses all that they miss.
Parallelotope fit_parallelotope(const ReachPolytope& set) {
  Parallelotope fitted{set.frame, {}};
  for (const Slab& axis : set.frame) fitted.edges.push_back(axis.normal);
  if (!set.slice || set.frame.empty()) return fitted;
  const auto share = [&](const Slab& axis) { return inner(axis.normal, set.slice->normal); };
  const auto blame = [&](const Slab& axis) { return std::abs(share(axis)) * axis.range.width(); };
  const std::size_t worst = std::ranges::max_element(set.frame, {}, blame) - set.frame.begin();
  const Slab& replaced = set.frame[worst];
  if (std::abs(share(replaced)) < 1e-3) return fitted;
  for (std::size_t j = 0; j < set.frame.size(); ++j) {
    const double wanted = j == worst ? 1 : 0;
    add_scaled(fitted.edges[j], (wanted - share(set.frame[j])) / share(replaced), replaced.normal);
  }
  fitted.sides[worst] = *set.slice;
  return fitted;
}

}  // namespace

const UnbranchedSteps::Step* UnbranchedSteps::at(std::size_t step) {
  const auto [entry, is_new] = steps_.try_emplace(step);
  std::optional<Step>& known = entry->second;
  if (!is_new) return known ? &*known : nullptr;

  const Box everything(stepper_.slots().size(), Interval::whole());
  Step found;
  try {
    for (Transition& transition : stepper_.step(stepper_.box_at(step, everything), step)) {
      const bool onward = transition.end == Transition::End::onward;
      if ((onward && found.onward) ||
          !std::ranges::all_of(choice_box(transition, everything.size()), &Interval::finite)) {
        return nullptr;
      }
      if (onward) {
        found.onward = std::move(transition);
      } else {
        found.failures.push_back(std::move(transition));
      }
    }
  } catch (const TooManyCases&) {
    return nullptr;
  }
  return &known.emplace(std::move(found));
}

// The steps are measured before any is copied, so that a refusal costs little. A value costs a pass
// about as much as 64 weights do.
bool LookAhead::is_affordable(std::size_t first, std::size_t dimension) {
  const Parameters& parameters = future_.parameters();
  std::size_t size = 0;
  std::size_t variables = 0;
  const auto add = [&](const Transition& transition) {
    size += transition.graph->value_count() + count_weights(*transition.graph) / 64 + 1;
    variables += choice_box(transition, dimension).size();
  };
  for (std::size_t step = first;; ++step) {
    task_.context.check();
    const UnbranchedSteps::Step* const ways = future_.at(step);
    if (ways == nullptr) return false;
    std::ranges::for_each(ways->failures, add);
    variables += ways->failures.size();
    if (ways->onward) add(*ways->onward);
    work_ += 1e3;
    if (size > parameters.look_ahead_size || variables > parameters.look_ahead_variables)
      return false;
    if (!ways->onward) return true;
  }
}

std::optional<LookAhead::Remainder> LookAhead::unroll(std::size_t first, std::size_t dimension) {
  if (!task_.property.last || dimension == 0 || !is_affordable(first, dimension))
    return std::nullopt;
  Graph graph;
  const auto axes = std::make_shared<Coefficients>(Vector(dimension * dimension));
  const Values along = graph.add_inputs(dimension);
  const Values rest = graph.add_inputs(dimension);
  Values state = graph.add_binary(Operation::add, graph.add_linear(axes, along), rest);
  Box choices;
  const auto append = [&](const Transition& transition) {
    const Box box = choice_box(transition, dimension);
    choices.insert(choices.end(), box.begin(), box.end());
    Values arguments = state;
    std::ranges::copy(graph.add_inputs(box.size()), std::back_inserter(arguments));
    return graph.append(*transition.graph, arguments);
  };

  std::vector<std::pair<std::vector<Formula>, Formula>> failures_and_guards;
  for (std::size_t step = first;; ++step) {
    task_.context.check();
    const UnbranchedSteps::Step* const ways = future_.at(step);
    assert(ways != nullptr);
    auto& [failures, guard] = failures_and_guards.emplace_back();
    for (const Transition& failure : ways->failures) {
      failures.push_back(moved(failure.guard, append(failure)));
    }
    if (!ways->onward) break;
    const Values places = append(*ways->onward);
    guard = moved(ways->onward->guard, places);
    for (std::size_t i = 0; i < dimension; ++i) state[i] = places[ways->onward->next[i]];
  }
  Formula fails = Formula::constant(false);
  for (auto& [failures, guard] : std::views::reverse(failures_and_guards)) {
    failures.push_back(Formula::all({std::move(guard), std::move(fails)}));
    fails = Formula::any(std::move(failures));
  }
  Goal goal(fails, std::vector<bool>(graph.value_count()));
  work_ += 2e3 * static_cast<double>(graph.nodes().size());
  const std::size_t weights = count_weights(graph);
  return Remainder{std::move(graph), weights, axes, std::move(choices), std::move(goal)};
}

// False if the steps from this one on cannot be unrolled.
bool LookAhead::prepare(std::size_t step, std::size_t dimension) {
  if (unrolled_from_ != step) remainder_ = unroll(step, dimension);
  unrolled_from_ = step;
  return remainder_.has_value();
}

bool LookAhead::is_safe_by_intervals(const Box& states) {
  Box inputs(states.size());
  inputs.insert(inputs.end(), states.begin(), states.end());
  inputs.insert(inputs.end(), remainder_->choices.begin(), remainder_->choices.end());
  work_ += static_cast<double>(200 * remainder_->graph.value_count() + 20 * remainder_->weights);
  const Box ranges = evaluate(remainder_->graph, std::span<const Interval>(inputs));
  return remainder_->failure.open_within(ranges).front() == 0;
}

// Each face moves inwards by bisection, as far as the slab behind it is safe (Lhomme 1993).
std::optional<Box> LookAhead::shave(std::size_t step, Box states) {
  constexpr int bisections = 12;
  if (!std::ranges::all_of(states, &Interval::finite) || !prepare(step, states.size()))
    return states;
  if (is_safe_by_intervals(states)) return std::nullopt;
  for (std::size_t i = 0; i < states.size(); ++i) {
    for (const auto& [near, far] : {std::pair{&Interval::lower, &Interval::upper},
                                    std::pair{&Interval::upper, &Interval::lower}}) {
      const auto is_safe_up_to = [&](double place) {
        Box slab = states;
        slab[i].*far = place;
        return is_safe_by_intervals(slab);
      };
      double safe = states[i].*near;
      double unsure = states[i].*far;
      if (safe == unsure || !is_safe_up_to(safe)) continue;
      for (int round = 0; round < bisections; ++round) {
        const double middle = std::midpoint(safe, unsure);
        (is_safe_up_to(middle) ? safe : unsure) = middle;
      }
      states[i].*near = safe;
    }
  }
  return states;
}

LookAhead::Outlook LookAhead::judge(const ReachPolytope& set) {
  if (!set.step || !prepare(*set.step, set.polytope.dimension())) return Outlook::unsure;
  const std::size_t dimension = set.polytope.dimension();
  task_.context.count("look-aheads");

  Vector axes(dimension * dimension);
  Box box(dimension);
  std::vector<std::size_t> free;
  const auto [sides, edges] = fit_parallelotope(set);
  for (std::size_t j = 0; j < sides.size(); ++j) {
    for (std::size_t i = 0; i < dimension; ++i) axes[i * dimension + j] = edges[j][i];
    box[j] = sides[j].range;
    free.push_back(j);
  }
  *remainder_->axes = Coefficients(std::move(axes));
  std::ranges::copy(residual(sides, edges, set.polytope.box), std::back_inserter(box));
  for (const Interval range : remainder_->choices) {
    free.push_back(box.size());
    box.push_back(range);
  }
  if (free.empty()) free.push_back(0);  // Anchors need a variable.

  return judge_box(*remainder_, std::move(box), free);
}

// A pass narrows the box to the inputs that may fail, so another may be tighter.
LookAhead::Outlook LookAhead::judge_box(const Remainder& remainder, Box box,
                                        const std::vector<std::size_t>& free) {
  const Goal& goal = remainder.failure;
  const Parameters& parameters = future_.parameters();
  CondenseOptions options{.most_units = parameters.look_ahead_variables};
  for (bool is_whole = true;;) {
    const auto condensed =
        condense(remainder.graph, box, free, goal.atoms(), task_.context, nullptr, options);
    work_ += pass_work(remainder.graph, remainder.weights, free.size(), condensed, options);
    if (!condensed) return Outlook::unsure;
    const Skeleton& skeleton = condensed->skeleton;

    Goal::Open open = goal.open_within(condensed->ranges);
    if (open.front() == 0) return Outlook::safe;
    std::vector<std::uint32_t> atoms;
    goal.list_atoms(open, atoms);
    Box clipped;
    Deductions unwanted(goal, {}, nullptr);
    if (Refuter(goal, task_.context, unwanted).refute(skeleton, atoms, open, clipped))
      return Outlook::safe;
    Crown crown;
    if (is_whole && holds_everywhere(goal, 0, open, skeleton, crown)) return Outlook::doomed;
    if (strength_ == Strength::plain) return Outlook::unsure;

    double share = 1;
    for (std::size_t i = 0; i < free.size(); ++i) {
      if (box[free[i]].width() > 0) share *= clipped[i].width() / box[free[i]].width();
      is_whole &= std::exchange(box[free[i]], clipped[i]) == clipped[i];
    }
    if (share > 0 && share < parameters.look_ahead_repeat_share) continue;
    if (options.steps > 0) return Outlook::unsure;
    options = {.steps = parameters.look_ahead_ascent_steps,
               .most_units = parameters.look_ahead_units};
  }
}

}  // namespace provenn::systems::polytopes
