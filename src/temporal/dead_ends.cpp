#include "temporal/dead_ends.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "temporal/flowpipe.hpp"
#include "temporal/path_search.hpp"
#include "temporal/sampler.hpp"
#include "temporal/settle.hpp"

namespace provenn::systems {
namespace {

constexpr double diagnosis_work = 3e8;

bool has_assumptions(const Stage& stage) {
  return std::ranges::count(stage.checks, Check::Kind::assumption, &Check::kind) > 0;
}

// Broken by any run that has this step.
Property never_has(const System& system, std::size_t step) {
  return {.first = step, .last = step, .keep = Condition{.truth = system.falsehood}};
}

bool no_run_has(const Task& task, std::size_t step) {
  const Property property = never_has(task.system, step);
  const Task probe{task.system, property, task.context};
  return Flowpipe(probe, {}).turn(diagnosis_work / 4).kind == Finding::Kind::holds ||
         PathSearch(probe, {}).turn(diagnosis_work).kind == Finding::Kind::holds;
}

// The steps of the run, if it gets to a state that is a dead end.
std::optional<std::vector<Step>> to_dead_end(const Task& task, const Run& run) {
  const Replay replayed = replay(task.system, {}, run, task.context);
  if (replayed.ending != Replay::Ending::unfinished ||
      !find_picks(task.system, &replayed.state, task.context).is_dead_end) {
    return std::nullopt;
  }
  std::vector<Step> trace = replayed.trace;
  trace.push_back(describe_state(task.system, replayed.state, task.context));
  return trace;
}

void diagnose(const Task& task, std::string (*show)(const std::vector<Step>&)) {
  const Property& property = task.property;
  if (has_assumptions(task.system.start) &&
      find_picks(task.system, nullptr, task.context).is_dead_end) {
    task.context.warn("the start set is empty, so there is no run, and every property holds");
    return;
  }
  if (!has_assumptions(task.system.step)) return;

  const std::size_t needed = property.goal ? *property.last : property.first;
  bool gets_there = false;
  int suspects = 8;
  Sampler sampler(task);
  for (int runs = 0; runs < 300 && sampler.work() < diagnosis_work; ++runs) {
    Sampler::Trial trial = sampler.draw(property.last ? *property.last + 1 : 8 << runs % 7);
    sampler.run(trial, {});
    gets_there |= trial.steps > needed || trial.satisfied || trial.failed;
    if (!trial.blocked || suspects == 0) continue;
    --suspects;
    if (const auto trace = to_dead_end(task, sampler.run_of(trial))) {
      task.context.warn(fmt::format(
          "a run reaches a dead end, where no choice meets the `assume` lines, and no property "
          "sees that state or any after it:\n{}",
          show(*trace)));
      suspects = 0;
    }
  }
  if (!gets_there && no_run_has(task, needed)) {
    task.context.warn(
        fmt::format("no run gets as far as step {}, so `{}` may hold only because of that", needed,
                    property.name));
  }
}

}  // namespace

Availability find_picks(const System& system, const std::vector<Ball>* state, Context& context) {
  const Property property = never_has(system, 0);
  Stepper stepper({system, property, context});
  Cell cell;
  std::vector<Interval> box;
  for (std::size_t i = 0; state != nullptr && i < stepper.slots().size(); ++i) {
    const auto& [centre, radius] = (*state)[stepper.slots()[i]];
    const double reach = radius == 0 ? 0 : std::nextafter(static_cast<double>(radius), infinity);
    cell.fixed.push_back(radius == 0 ? std::optional(centre) : std::nullopt);
    box.push_back(Interval::around(centre) + Interval{-reach, reach});
  }
  cell.bounds = Zonotope::of(box);

  Availability result{.is_dead_end = true};
  for (const Transition& way : state == nullptr ? stepper.start() : stepper.step(cell, 0)) {
    Unrolling unrolling;
    const Unrolling::Leg leg = unrolling.append(way, unrolling.add_inputs(box));
    const Decision decision =
        settle(unrolling.query(leg.guard), context, {.work = diagnosis_work, .any_witness = true});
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

}  // namespace provenn::systems
