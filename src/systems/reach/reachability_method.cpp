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
        may_replay_(has_one_run(task.system)) {}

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
    if (flowpipe_.is_plain()) return finding;
    if (is_continuous_) return try_single_runs(finding).value_or(finding);
    return std::exchange(may_replay_, false) ? replay_only_run().value_or(finding) : finding;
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

  // No exact search goes through differential equations, but the parts that stay open close in on
  // any run that fails, however thin. And no cut helps where the integrator cannot decide one run.
  std::optional<Finding> try_single_runs(const Finding& so_far) {
    constexpr std::size_t most_suspects = 16;
    const bool is_over = so_far.kind != Finding::Kind::open;
    const bool has_doubt =
        is_over ||
        flowpipe_.work() > task_.context.parameters().reach_doubt_work + 16 * replay_work_;
    std::vector<Vector> suspects = flowpipe_.suspects(most_suspects);
    if (has_doubt && replay_work_ == 0) {
      for (const double share : {0.0, 1.0})
        suspects.insert(suspects.begin(), Vector(task_.system.start.picks.size(), share));
    }
    const std::size_t enclosed = !has_doubt ? 0 : replay_work_ == 0 ? 3 : 1;
    Sampler sampler(task_);
    for (std::size_t i = 0; i < suspects.size(); ++i) {
      if (i >= enclosed && 16 * (sampling_work_ + sampler.work()) > flowpipe_.work()) break;
      Sampler::Trial trial = sampler.draw(last_ + 1);
      for (std::size_t j = 0; j < std::min(suspects[i].size(), trial.picks.size()); ++j)
        trial.picks[j].share = suspects[i][j];
      sampler.run(trial, {.tidy = false});
      if (i >= enclosed && !trial.failed) continue;
      Run run = sampler.run_of(trial);
      run.steps.resize(last_ + 1);
      Replay replayed = replay_run(task_, run);
      replay_work_ += replayed.work;
      if (!replayed.obstacle.empty())
        return Finding{.kind = Finding::Kind::gave_up, .obstacle = std::move(replayed.obstacle)};
      if (auto finding = finding_of(std::move(replayed), run)) return finding;
    }
    sampling_work_ += sampler.work();
    return std::nullopt;
  }

  Task task_;
  std::size_t last_;
  Flowpipe flowpipe_;
  bool is_continuous_;
  bool may_replay_;
  double sampling_work_ = 0;
  double replay_work_ = 0;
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
