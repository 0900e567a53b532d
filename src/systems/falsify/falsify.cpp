#include "systems/falsify/methods.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/parameters.hpp"
#include "systems/falsify/bisection.hpp"
#include "systems/falsify/run_objective.hpp"

namespace provenn::systems {
namespace {

// Robustness-guided falsification (Annpureddy et al. 2011): random runs, of which the one nearest
// to failing is improved by descent on its margin. A share of the work goes to a `Bisection`, for
// failures that are too thin to be met that way. A run is *fragile* if it fails over the reals, but
// not with its picks and the networks in float32.
class RunAttack final : public Method, RunObjective {
 public:
  explicit RunAttack(const Task& task)
      : task_(task),
        parameters_(task.context.parameters()),
        sampler_(task),
        bisection_(task),
        patience_(parameters_.run_attack_patience) {}

  Finding turn(double work) override {
    allowed_ += work;
    const bool is_random = !task_.system.start.picks.empty() || !task_.system.step.picks.empty();
    while (sampler_.work() + bisection_.work() + replay_work_ < allowed_ ||
           (fragile_ && patience_ > 0)) {
      const std::size_t steps = horizon(++rounds_, is_random);
      Trial best = best_of(is_random ? parameters_.run_attack_samples : 1, steps);
      if (is_random) descend(best);
      if (is_random && best.failed && !fragile_) {
        const Trial shorter = shorten(best);
        if (auto finding = shorter.steps < best.steps ? judge(shorter) : std::nullopt)
          return std::move(*finding);
      }
      if (auto finding = best.failed ? judge(best) : std::nullopt) return std::move(*finding);
      if (auto finding = is_random ? bisect() : std::nullopt) return std::move(*finding);
      if (fragile_) patience_ = is_random ? patience_ - 1 : 0;
      if (!is_random && !fragile_ &&
          (task_.property.last || steps == longest || best.steps < steps)) {
        return {.kind = Finding::Kind::gave_up,
                .text = "the only run was simulated, which proves nothing",
                .obstacle = obstacle_};
      }
    }
    if (!fragile_) return {.obstacle = obstacle_};
    task_.context.warn("the run fails over the reals, but perhaps not with networks in float32");
    return std::move(*fragile_);
  }

 private:
  static constexpr std::size_t longest = std::size_t{1} << 17;  // Steps, for memory's sake.

  // Each doubling of the length comes half as often, so that all lengths get the same work.
  std::size_t horizon(std::size_t round, bool is_random) const {
    if (task_.property.last) return *task_.property.last + 1;
    const int doublings = is_random ? std::countr_zero(round) : static_cast<int>(round);
    return std::min(parameters_.run_attack_first_horizon << std::min(doublings, 20), longest);
  }

  // The margin, but that it is positive unless the run fails, and else is not.
  static double distance_of(const Trial& trial) {
    using Limits = std::numeric_limits<double>;
    return trial.failed ? std::min(trial.margin.value, 0.0)
                        : std::clamp(trial.margin.value, Limits::min(), Limits::max());
  }

  Trial best_of(int count, std::size_t steps) {
    Trial best;
    for (int i = 0; i < count; ++i) {
      Trial trial = sampler_.draw(steps);
      sampler_.run(trial, {});
      task_.context.count("simulated runs");
      if (i == 0 || distance_of(trial) < distance_of(best)) best = std::move(trial);
    }
    return best;
  }

  // The descent goes on after a failure, to widen the margin.
  void descend(Trial& trial) {
    best_ = &trial;
    evaluations_ = 0;
    const std::size_t steps = parameters_.run_attack_steps;
    descend_from(trial, 0.1 + 0.9 * sampler_.random_share(), 1,
                 {.steps = steps,
                  .widening_steps = steps,
                  .backtracking = parameters_.run_attack_backtracking,
                  .least_stride = parameters_.run_attack_least_stride},
                 task_.context);
  }

  // The first point is the run that was drawn, which is known. Picks that have no gradient, such as
  // an index into a table, change at random, about two at a time: at every other step, or at every
  // step if no pick has one.
  std::span<const double> evaluate(std::span<double> point, std::size_t /*lanes*/) override {
    distance_ = distance_of(*best_);
    if (evaluations_++ == 0) return {&distance_, 1};
    const auto flat = std::ranges::count(gradient_, 0.0);
    if (flat == std::ssize(point) || evaluations_ % 2 == 1) {
      for (std::size_t i = 0; i < point.size(); ++i) {
        if (gradient_[i] == 0 && sampler_.random_share() * static_cast<double>(flat) < 2)
          point[i] = sampler_.random_share();
      }
    }
    Trial trial = *best_;
    run_at(point, trial, sampler_, {});
    distance_ = distance_of(trial);
    if (distance_ < distance_of(*best_)) *best_ = std::move(trial);
    return {&distance_, 1};
  }

  // Backtracking asks only at the best point, so no other run needs to be recorded.
  std::span<const double> differentiate(std::span<const std::uint64_t> /*targets*/) override {
    sampler_.run(*best_, {.recording = true});
    return gradient_ = gradient_of(*best_, sampler_);
  }

  // Looks for a failing run with fewer steps, until four attempts in a row have found none.
  Trial shorten(const Trial& failing) {
    const double limit = sampler_.work() + parameters_.run_attack_shortening_work;
    std::optional<Trial> shortest;
    std::size_t steps = failing.steps;
    for (int misses = 0; misses < 4 && !task_.property.goal && steps > task_.property.first + 1 &&
                         sampler_.work() < limit;) {
      Trial trial = best_of(parameters_.run_attack_samples, steps - 1);
      descend(trial);
      misses = trial.failed ? 0 : misses + 1;
      if (!trial.failed) continue;
      steps = std::min(trial.steps, steps - 1);
      shortest = std::move(trial);
    }
    return without_detours(shortest.value_or(failing),
                           limit + parameters_.run_attack_shortening_work);
  }

  // Leaves out a few steps at a time, wherever the rest still fails.
  Trial without_detours(Trial best, double limit) {
    const std::size_t first = task_.system.start.picks.size();
    const std::size_t each = task_.system.step.picks.size();
    for (std::size_t step = best.steps; step-- > 0 && each > 0 && sampler_.work() < limit;) {
      for (std::size_t count = 1; count <= 3 && step + count < best.steps; ++count) {
        Trial trial = best;
        const auto gap = trial.picks.begin() + first + step * each;
        std::rotate(gap, gap + count * each, trial.picks.end());
        sampler_.run(trial, {});
        if (!trial.failed || trial.steps >= best.steps) continue;
        best = std::move(trial);
        count = 0;
      }
    }
    return best;
  }

  // Lets the bisection catch up with its share of the work. Of a run that it finds, the nearest one
  // with float32 picks is preferred, if that fails too.
  std::optional<Finding> bisect() {
    if (rounds_ <= parameters_.run_attack_bisection_delay) return std::nullopt;
    const double share = parameters_.run_attack_bisection_share;
    while (bisection_.work() < share * (sampler_.work() + bisection_.work())) {
      const std::optional<Trial> thin = bisection_.is_between_runs()
                                            ? bisection_.halve()
                                            : bisection_.start(horizon(++bisections_, true));
      if (!thin) continue;
      Trial tidy = *thin;
      sampler_.run(tidy, {});
      if (auto finding = tidy.failed ? judge(tidy) : std::nullopt) return finding;
      if (!fragile_) fragile_ = confirm(task_, sampler_.run_of(*thin));
      if (!fragile_) bisection_.charge_replay();
    }
    return std::nullopt;
  }

  // Replays a run. A fragile one is held back, in case no better one turns up soon.
  std::optional<Finding> judge(const Trial& trial) {
    Trial rounded = trial;
    sampler_.run(rounded, {.rounded = true});
    const bool survives = rounded.failed && rounded.steps == trial.steps;
    if (fragile_ && !survives) return std::nullopt;
    const Run run = sampler_.run_of(trial);
    Replay replayed = replay_run(task_, run);
    replay_work_ += 2e5 * static_cast<double>(trial.steps) + replayed.work;
    if (obstacle_.empty()) obstacle_ = replayed.obstacle;
    auto finding = finding_of(std::move(replayed), run);
    if (!finding || survives) return finding;
    fragile_ = std::move(finding);
    return std::nullopt;
  }

  Task task_;
  const Parameters& parameters_;
  Sampler sampler_;
  Bisection bisection_;
  double allowed_ = 0;
  double replay_work_ = 0;
  std::size_t rounds_ = 0;
  std::size_t bisections_ = 0;
  std::optional<Finding> fragile_;
  std::string obstacle_;
  int patience_;  // The rounds that a fragile run will still be held back.

  // The state of a descent.
  Trial* best_ = nullptr;
  std::size_t evaluations_ = 0;
  double distance_ = 0;
  std::vector<double> gradient_;
};

}  // namespace

std::unique_ptr<Method> falsify(const Task& task) { return std::make_unique<RunAttack>(task); }

}  // namespace provenn::systems
