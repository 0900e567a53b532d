#include "systems/falsify/falsify.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "systems/step/sampler.hpp"

namespace provenn::systems {
namespace {

class Falsifier final : public Method {
 public:
  explicit Falsifier(const Task& task) : task_(task), sampler_(task) {}

  Finding turn(double work) override {
    allowed_ += work;
    const bool is_random = !task_.system.start.picks.empty() || !task_.system.step.picks.empty();
    while (sampler_.work() + replay_work_ < allowed_ || (fragile_ && patience_ > 0)) {
      const std::size_t steps = horizon(is_random);
      Trial best = best_of(is_random ? 6 : 1, steps);
      if (is_random) descend(best);
      if (is_random && best.failed && !fragile_) {
        const Trial shorter = shorten(best);
        if (auto finding = shorter.steps < best.steps ? judge(shorter) : std::nullopt)
          return std::move(*finding);
      }
      if (auto finding = best.failed ? judge(best) : std::nullopt) return std::move(*finding);
      if (fragile_) patience_ = is_random ? patience_ - 1 : 0;
      if (!is_random && !fragile_ &&
          (task_.property.last || steps == longest || best.steps < steps)) {
        return Finding::gave_up("the only run was simulated, which proves nothing");
      }
    }
    if (!fragile_) return {};
    task_.context.warn("the run fails over the reals, but perhaps not with networks in float32");
    return std::move(*fragile_);
  }

 private:
  using Trial = Sampler::Trial;
  static constexpr std::size_t longest = std::size_t{1} << 17;

  // Each doubling of the length comes half as often, so that all lengths get the same work.
  std::size_t horizon(bool is_random) {
    ++rounds_;
    if (task_.property.last) return *task_.property.last + 1;
    const int doublings = is_random ? std::countr_zero(rounds_) : static_cast<int>(rounds_);
    return std::min(std::size_t{16} << std::min(doublings, 20), longest);
  }

  static bool is_better(const Trial& trial, const Trial& other) {
    return trial.failed != other.failed ? trial.failed : trial.margin.value < other.margin.value;
  }

  Trial best_of(int count, std::size_t steps) {
    Trial best;
    for (int i = 0; i < count; ++i) {
      Trial trial = sampler_.draw(steps);
      sampler_.run(trial, {});
      task_.context.count("simulated runs");
      if (i == 0 || is_better(trial, best)) best = std::move(trial);
    }
    return best;
  }

  // Moves each pick against the sign of its gradient. Picks that have none, such as an index into a
  // table, change at random, a few at a time. It goes on after a failure, to widen the margin.
  void descend(Trial& best) {
    double stride = 0.1 + 0.9 * sampler_.random_share();
    std::vector<double> slopes;
    for (int step = 0; step < 12 && stride > 1e-3; ++step) {
      if (slopes.empty()) {
        sampler_.run(best, {.recording = true});
        slopes = sampler_.tape().gradient(best.margin);
      }
      const auto is_flat = [&](const Tape::Pick& pick) {
        return !(std::abs(slopes[pick.node]) > 0);
      };
      const auto flat = static_cast<double>(std::ranges::count_if(best.picks, is_flat));
      const bool is_stuck = flat == static_cast<double>(best.picks.size());
      Trial trial = best;
      for (Tape::Pick& pick : trial.picks) {
        if (!is_flat(pick)) {
          pick.share = std::clamp(pick.share - std::copysign(stride, slopes[pick.node]), 0.0, 1.0);
        } else if ((is_stuck || step % 2 == 1) && sampler_.random_share() * flat < 2) {
          pick.share = sampler_.random_share();
        }
      }
      sampler_.run(trial, {});
      if (is_better(trial, best)) {
        best = std::move(trial);
        slopes.clear();
      } else if (!is_stuck) {
        stride *= 0.4;
      }
    }
  }

  // A short run is easier to read, which is worth a few milliseconds.
  Trial shorten(const Trial& failing) {
    const double limit = sampler_.work() + 2e7;
    std::optional<Trial> shortest;
    std::size_t steps = failing.steps;
    for (int misses = 0; misses < 4 && !task_.property.goal && steps > task_.property.first + 1 &&
                         sampler_.work() < limit;) {
      Trial trial = best_of(6, steps - 1);
      descend(trial);
      misses = trial.failed ? 0 : misses + 1;
      if (!trial.failed) continue;
      steps = std::min(trial.steps, steps - 1);
      shortest = std::move(trial);
    }
    return without_detours(shortest.value_or(failing), limit + 2e7);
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

  // A run that float32 inference would not follow is kept, in case no better one turns up soon.
  std::optional<Finding> judge(const Trial& trial) {
    Trial rounded = trial;
    sampler_.run(rounded, {.rounded = true});
    const bool survives = rounded.failed && rounded.steps == trial.steps;
    if (fragile_ && !survives) return std::nullopt;
    auto finding = confirm(task_, sampler_.run_of(trial));
    replay_work_ += 2e5 * static_cast<double>(trial.steps);
    if (!finding || survives) return finding;
    fragile_ = std::move(finding);
    return std::nullopt;
  }

  Task task_;
  Sampler sampler_;
  double allowed_ = 0;
  double replay_work_ = 0;
  std::size_t rounds_ = 0;
  std::optional<Finding> fragile_;
  int patience_ = 8;
};

}  // namespace

std::unique_ptr<Method> falsify(const Task& task) { return std::make_unique<Falsifier>(task); }

}  // namespace provenn::systems
