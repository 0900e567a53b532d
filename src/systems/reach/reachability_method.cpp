#include "systems/reach/reachability_method.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "systems/reach/flowpipe.hpp"
#include "systems/step/sampler.hpp"

namespace provenn::systems {
namespace {

bool has_one_run(const System& system) {
  const auto has_one_value = [&](Id pick) {
    const Ids& ends = system.expressions[pick].operands;
    return ends[0] == ends[1];
  };
  return std::ranges::all_of(system.start.picks, has_one_value) &&
         std::ranges::all_of(system.step.picks, has_one_value);
}

class Reach final : public Method {
 public:
  explicit Reach(const Task& task)
      : task_(task),
        last_(*task.property.last),
        flowpipe_(task, {}),
        is_continuous_(needs_integrator(task.system, task.property)),
        may_replay_(is_continuous_ || has_one_run(task.system)) {}

  Finding turn(double work) override {
    Finding finding = flowpipe_.turn(work);
    while (finding.kind == Finding::Kind::open && flowpipe_.is_plain() &&
           flowpipe_.work() < task_.context.parameters().reach_head_start) {
      finding = flowpipe_.turn(work);
    }
    if (finding.kind == Finding::Kind::holds) {
      return Finding::holds(
          fmt::format("Proved by enclosing the states of every run as far as step {}.", last_));
    }
    const bool is_early = is_continuous_ && finding.kind == Finding::Kind::open &&
                          flowpipe_.work() < task_.context.parameters().reach_doubt_work;
    if (flowpipe_.is_plain() || is_early || !std::exchange(may_replay_, false)) return finding;
    return (is_continuous_ ? enclose_single_runs() : replay_only_run()).value_or(finding);
  }

  std::optional<ProvedStarts> proved_starts() const override { return flowpipe_.proved_starts(); }

 private:
  // An unstable plant magnifies the rounding of doubles until even one run has no useful bounds. A
  // replay takes as many digits as it needs.
  std::optional<Finding> replay_only_run() const {
    const Run run{{}, std::vector<Run::Picks>(last_ + 1)};
    Replay replayed = replay_run(task_, run);
    if (replayed.ending == Replay::Ending::satisfied) {
      return Finding::holds("Proved by replaying the only run, with proved error bounds.");
    }
    return finding_of(std::move(replayed), run);
  }

  // No cut helps where the integrator cannot decide even one run.
  std::optional<Finding> enclose_single_runs() const {
    Sampler sampler(task_);
    for (const double share : {0.5, 0.0, 1.0}) {
      Sampler::Trial trial = sampler.draw(last_ + 1);
      for (Tape::Pick& pick : trial.picks) pick.share = share;
      sampler.run(trial, {});
      Run run = sampler.run_of(trial);
      run.steps.resize(last_ + 1);
      Replay replayed = replay_run(task_, run);
      if (!replayed.obstacle.empty())
        return Finding{.kind = Finding::Kind::gave_up, .obstacle = std::move(replayed.obstacle)};
      if (auto finding = finding_of(std::move(replayed), run)) return finding;
    }
    return std::nullopt;
  }

  Task task_;
  std::size_t last_;
  Flowpipe flowpipe_;
  bool is_continuous_;
  bool may_replay_;
};

class SafeSteps final : public Method {
 public:
  explicit SafeSteps(const Task& task) : task_(task) {
    flowpipe_.emplace(task, Claim{.steps = aim_});
  }

  Finding turn(double work) override {
    constexpr std::size_t furthest = 1 << 20;
    Finding finding = flowpipe_->turn(work);
    if (finding.kind != Finding::Kind::holds) return finding;
    if (aim_ >= furthest)
      return Finding::gave_up(fmt::format("the runs go on beyond {} steps", aim_));
    safe_ = std::exchange(aim_, 2 * aim_);
    flowpipe_.emplace(task_, Claim{.steps = aim_});
    return {};
  }

  std::optional<ProvedStarts> proved_starts() const override {
    ProvedStarts starts = flowpipe_->proved_starts();
    for (StartRegion& region : starts.regions) {
      region.safe_steps =
          std::exchange(region.holds, false) ? aim_ : std::max(region.safe_steps, safe_);
    }
    return starts;
  }

 private:
  Task task_;
  std::size_t aim_ = 64;
  std::size_t safe_ = 0;  // What the flowpipe before has proved.
  std::optional<Flowpipe> flowpipe_;
};

}  // namespace

std::unique_ptr<Method> reach(const Task& task) {
  return task.property.last ? std::make_unique<Reach>(task) : nullptr;
}

std::unique_ptr<Method> count_safe_steps(const Task& task) {
  return std::make_unique<SafeSteps>(task);
}

}  // namespace provenn::systems
