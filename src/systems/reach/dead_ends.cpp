#include "systems/reach/dead_ends.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "systems/bmc/decide_unrolling.hpp"
#include "systems/reach/flowpipe.hpp"
#include "systems/reach/path_search.hpp"
#include "systems/step/sampler.hpp"
#include "systems/step/stepper.hpp"
#include "systems/step/unrolling.hpp"

namespace provenn::systems {
namespace {

// These searches only explain a verdict, so each gets a few hundredths of a second.
constexpr double diagnosis_work = 3e8;

bool has_assumptions(const Stage& stage) {
  return std::ranges::count(stage.checks, Check::Kind::assumption, &Check::kind) > 0;
}

// Returns a property that any run breaks if it gets as far as this step.
Property never_has(const System& system, std::size_t step) {
  return {.first = step, .last = step, .keep = Condition{.truth = system.falsehood}};
}

// The steps of the run, if it gets to a state that is a dead end.
std::optional<std::vector<Step>> to_dead_end(const Task& task, const Run& run) {
  const Replay replayed = replay_run({task.system, {}, task.context}, run);
  if (replayed.ending != Replay::Ending::unfinished ||
      !find_picks(task.system, &replayed.state, task.context).is_dead_end) {
    return std::nullopt;
  }
  std::vector<Step> trace = replayed.trace;
  trace.push_back(describe_state(task.system, trace.size(), replayed.state, task.context));
  return trace;
}

void diagnose(const Task& task, std::string (*show)(const std::vector<Step>&)) {
  const Property& property = task.property;
  if (!has_assumptions(task.system.step)) return;
  int suspects = 8;
  Sampler sampler(task);
  for (int runs = 0; runs < 300 && suspects > 0 && sampler.work() < diagnosis_work; ++runs) {
    Sampler::Trial trial = sampler.draw(property.last ? *property.last + 1 : 8 << runs % 7);
    sampler.run(trial, {});
    if (!trial.blocked) continue;
    --suspects;
    if (const auto trace = to_dead_end(task, sampler.run_of(trial))) {
      task.context.warn(fmt::format(
          "a run reaches a dead end, where no choice meets the `assume` lines, and no property "
          "sees that state or any after it:\n{}",
          show(*trace)));
      suspects = 0;
    }
  }
}

enum class Exists : std::uint8_t { no, perhaps, yes };

// The work is limited, so that this question never costs much beside the verdict that it is about.
Exists run_that_breaks(const System& system, const Property& property, Context& context) try {
  const Task probe{system, property, context};
  Sampler sampler(probe);
  for (int runs = 0, replays = 0; runs < 300 && replays < 4 && sampler.work() < diagnosis_work;
       ++runs) {
    Sampler::Trial trial = sampler.draw(*property.last + 1);
    sampler.run(trial, {});
    if (!trial.failed) continue;
    if (confirm(probe, sampler.run_of(trial))) return Exists::yes;
    ++replays;
  }
  if (Flowpipe(probe, {}).turn(diagnosis_work / 4).kind == Finding::Kind::holds) return Exists::no;
  const Finding::Kind found = PathSearch(probe, {}).turn(diagnosis_work).kind;
  if (found == Finding::Kind::holds) return Exists::no;
  return found == Finding::Kind::failed ? Exists::yes : Exists::perhaps;
} catch (const TooManyCases&) {
  return Exists::perhaps;
} catch (const Stopped&) {
  return Exists::perhaps;
} catch (const std::bad_alloc&) {
  return Exists::perhaps;
}

// A run that meets the goal has come to the end of its own window.
Exists run_that_meets_goal(const Task& task, Context& context) {
  System system = task.system;
  Property unmet = task.property;
  unmet.keep = std::exchange(unmet.goal, std::nullopt);
  for (std::optional<Condition>* goal : {&unmet.keep, &unmet.opening, &unmet.closing}) {
    if (*goal) (*goal)->truth = system.add({.op = Op::negation, .operands = {(*goal)->truth}});
  }
  return run_that_breaks(system, unmet, context);
}

}  // namespace

Availability find_picks(const System& system, const std::vector<Ball>* state, Context& context) {
  const Property property = never_has(system, 0);
  Stepper stepper({system, property, context});
  AbstractState origin;
  std::vector<Interval> box;
  for (std::size_t i = 0; state != nullptr && i < stepper.slots().size(); ++i) {
    const Ball& ball = (*state)[stepper.slots()[i]];
    origin.fixed.push_back(ball.radius == 0 ? std::optional(ball.centre) : std::nullopt);
    box.push_back(ball.enclosure());
  }
  origin.bounds = Zonotope::of(box);

  Availability result{.is_dead_end = true};
  for (const Transition& way : state == nullptr ? stepper.start() : stepper.step(origin, 0)) {
    Unrolling unrolling;
    const Unrolling::Leg leg = unrolling.append(way, unrolling.add_inputs(box));
    const Decision decision = decide_unrolling(unrolling.query(leg.guard), context,
                                               {.work = diagnosis_work, .any_witness = true});
    result.is_dead_end = result.is_dead_end && decision.holds();
    if (!decision.witness) continue;
    result.picks = unrolling.run_at({&leg, 1}, decision.witness->inputs, context).start;
    break;
  }
  return result;
}

void warn_of_dead_ends(const Task& task, std::string (*show)(const std::vector<Step>&)) {
  try {
    diagnose(task, show);
  } catch (const TooManyCases&) {
    task.context.count("abandoned searches for dead ends");
  }
}

bool is_vacuous(const Task& task) {
  const auto& [system, property, context] = task;
  if (!has_assumptions(system.start) && !has_assumptions(system.step)) return false;
  // These searches say nothing of the property, so their progress and their counts stay apart.
  Options options = context.options();
  options.timeout -= context.seconds();
  options.on_progress = nullptr;
  Context apart(options);

  const std::size_t end = property.last.value_or(0);
  // Where only the start has assumptions, every run goes on for ever.
  Exists run =
      run_that_breaks(system, never_has(system, has_assumptions(system.step) ? end : 0), apart);
  if (run != Exists::yes && property.goal) run = std::max(run, run_that_meets_goal(task, apart));
  if (run == Exists::perhaps) {
    context.warn(fmt::format(
        "no run was found that gets as far as step {}, so `{}` may hold only because there is none",
        end, property.name));
  } else if (run == Exists::no && !has_assumptions(system.step)) {
    context.warn("the start set is empty, so there is no run, and every property holds");
  } else if (run == Exists::no) {
    context.warn(fmt::format("no run gets as far as step {}, so `{}` holds only because of that",
                             end, property.name));
  }
  return run == Exists::no;
}

}  // namespace provenn::systems
