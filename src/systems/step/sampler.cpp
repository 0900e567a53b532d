#include "systems/step/sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace provenn::systems {

Sampler::Sampler(const Task& task)
    : task_(task),
      trajectory_(task.system, tape_,
                  {.tolerance = 1e-7, .least_switching_strides = 8, .most_strides = 4000},
                  task.context),
      evaluator_(task.system, tape_, &trajectory_),
      margins_(task.system.expressions, evaluator_, tape_,
               [this](const Expression& event) {
                 return trajectory_.margin(task_.system.expressions[event.operands[0]].index);
               }),
      random_(task.context.options().seed) {}

std::span<Tape::Pick> Sampler::picks_of(Trial& trial, std::size_t stage) const {
  const std::size_t first = task_.system.start.picks.size();
  const std::size_t each = task_.system.step.picks.size();
  const std::span all(trial.picks);
  return stage == 0 ? all.first(first) : all.subspan(first + (stage - 1) * each, each);
}

Sampler::Trial Sampler::draw(std::size_t horizon) {
  const std::size_t first = task_.system.start.picks.size();
  const std::size_t each = task_.system.step.picks.size();
  task_.context.check_room((first + each * horizon) * sizeof(Tape::Pick));
  Trial trial{std::vector<Tape::Pick>(first + each * horizon), horizon};
  // Failures often need picks that stay at one end of their range for a while, so the runs take
  // turns among these kinds.
  struct Kind {
    double change;  // The chance, at each step, of a new share.
    double ends;    // The chance that a new share is 0 or 1.
  };
  constexpr auto kinds =
      std::to_array<Kind>({{1, 0}, {0, 1}, {0.15, 1}, {0.6, 1}, {0.3, 0.3}, {0.03, 0.9}});
  const auto [change, ends] = kinds[drawn_++ % kinds.size()];
  for (std::size_t i = 0; i < trial.picks.size(); ++i) {
    double& share = trial.picks[i].share;
    if (i >= first + each && random_share() >= change) {
      share = trial.picks[i - each].share;
    } else {
      share = random_share() < ends ? std::round(random_share()) : random_share();
    }
  }
  work_ += 100 * static_cast<double>(trial.picks.size());
  return trial;
}

const Check* Sampler::pass(const Stage& stage, std::span<Tape::Pick> picks) {
  constexpr int most_draws = 40;
  tape_.picks = picks;
  for (int draws = 0;; ++draws) {
    work_ += 1000;
    for (Tape::Pick& pick : picks) pick.node = 0;
    const Check* stop = evaluator_.stop(stage.checks);
    if (stop == nullptr || stop->kind == Check::Kind::fault || picks.empty() ||
        draws == most_draws) {
      return stop;
    }
    for (Tape::Pick& pick : picks) {
      pick.share = draws % 4 == 3 ? std::round(random_share()) : random_share();
    }
    evaluator_.restart();
  }
}

// To break the property at a step, a run must have missed the goal at every step so far.
void Sampler::measure(Trial& trial, std::size_t step, Tape::Number& closest_to_goal) {
  const Property& property = task_.property;
  if (step < property.first) return;
  margins_.restart();
  const bool has_goal = property.goal && !property.goal_only_ends;
  if (has_goal) {
    closest_to_goal =
        tape_.combine(Op::maximum, closest_to_goal, margins_.of(property.goal_at(step)->truth));
  }
  Tape::Number here{has_goal && step == property.last ? -infinity : infinity};
  if (const auto& keep = property.keep_at(step))
    here = tape_.combine(Op::minimum, here, margins_.of(keep->truth));
  here = tape_.combine(Op::maximum, here, closest_to_goal);
  if (here.value < trial.margin.value) trial.margin = here;
}

// A run goes on after it has reached its goal, since the margin needs the later steps.
void Sampler::run(Trial& trial, const Mode& mode) {
  const System& system = task_.system;
  trial = {std::move(trial.picks), trial.horizon};
  for (Tape::Pick& pick : trial.picks) pick.node = 0;
  tape_.reset(mode.recording, mode.rounded, mode.tidy);
  const auto stopped_by = [&](const Check* check) {
    if (check == nullptr) return false;
    (check->kind == Check::Kind::fault ? trial.failed : trial.blocked) = !trial.satisfied;
    return true;
  };

  Tape::Number closest_to_goal{-infinity};
  evaluator_.restart();
  if (stopped_by(pass(system.start, picks_of(trial, 0)))) return;
  for (std::size_t step = 0; step < trial.horizon; ++step) {
    task_.context.check();
    if (step > 0 && stopped_by(evaluator_.stop(system.step.late_checks))) return;
    evaluator_.enter(evaluator_.numbers(step == 0 ? system.start.next : system.step.next));
    if (mode.observe) mode.observe(step, evaluator_.state());
    if (stopped_by(pass(system.step, picks_of(trial, step + 1)))) return;
    ++trial.steps;
    measure(trial, step, closest_to_goal);
    if (trial.satisfied) continue;
    const Check* fault = nullptr;
    const Standing standing = evaluator_.judge(task_.property, step, fault);
    trial.failed = standing == Standing::broken;
    if (stopped_by(fault) || trial.failed) return;
    trial.satisfied = standing == Standing::satisfied;
  }
}

Run Sampler::run_of(const Trial& trial) const {
  auto pick = trial.picks.begin();
  const auto take = [&](const Stage& stage) {
    Run::Picks picks;
    for (std::size_t i = 0; i < stage.picks.size(); ++i, ++pick) {
      picks.emplace_back(std::isfinite(pick->value) ? pick->value : 0);
    }
    return picks;
  };
  Run run{take(task_.system.start), {}};
  while (run.steps.size() < std::min(trial.steps + (trial.failed ? 1 : 0), trial.horizon)) {
    run.steps.push_back(take(task_.system.step));
  }
  return run;
}

}  // namespace provenn::systems
