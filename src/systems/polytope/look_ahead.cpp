#include "systems/polytope/look_ahead.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/parameters.hpp"
#include "bounds/condense.hpp"
#include "bounds/refutation.hpp"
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

std::optional<LookAhead::Remainder> LookAhead::unroll(std::size_t first, std::size_t dimension) {
  const auto& last = task_.property.last;
  if (!last || *last - first > future_.parameters().look_ahead_steps || dimension == 0)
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
    if (ways == nullptr) return std::nullopt;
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
  return Remainder{std::move(graph), axes, std::move(choices), std::move(goal)};
}

LookAhead::Outlook LookAhead::judge(const ReachPolytope& set) {
  if (!set.step) return Outlook::unsure;
  const std::size_t dimension = set.polytope.dimension();
  if (unrolled_from_ != set.step) remainder_ = unroll(*set.step, dimension);
  unrolled_from_ = set.step;
  if (!remainder_) return Outlook::unsure;
  task_.context.count("look-aheads");

  Vector axes(dimension * dimension);
  Box box(dimension);
  std::vector<std::size_t> free;
  for (std::size_t j = 0; j < set.frame.size(); ++j) {
    for (std::size_t i = 0; i < dimension; ++i) axes[i * dimension + j] = set.frame[j].normal[i];
    box[j] = set.frame[j].range;
    free.push_back(j);
  }
  *remainder_->axes = Coefficients(std::move(axes));
  std::ranges::copy(residual(set.frame, set.polytope.box), std::back_inserter(box));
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
  CondenseOptions options;
  for (bool is_whole = true;;) {
    const auto condensed =
        condense(remainder.graph, box, free, goal.atoms(), task_.context, nullptr, options);
    work_ += 3e3 * static_cast<double>(remainder.graph.value_count()) +
             1e7 * static_cast<double>(options.steps);
    if (!condensed) return Outlook::unsure;
    const Skeleton& skeleton = condensed->skeleton;
    work_ += skeleton.pass_work() * static_cast<double>(skeleton.units().size());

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
