#include "systems/falsify/momentum_attack.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "systems/step/sampler.hpp"

namespace provenn::systems {
namespace {

// A recurrent network that has settled in an attractor has forgotten its inputs, so the property's
// own margin is flat. Two things keep the gradient telling. The descent aims at the property's
// condition at an earlier step, soon after the last choice. And most starts end on a stretch of
// constant choices, which leaves the earlier ones something to decide.
class MomentumAttack final : public Method {
 public:
  explicit MomentumAttack(const Task& task)
      : task_(task), aim_(task.property), judge_(task), guide_({task.system, aim_, task.context}) {}

  Finding turn(double work) override {
    allowed_ += work;
    if (!free_steps_) free_steps_ = count_free_steps();
    while (judge_.work() + guide_.work() < allowed_) {
      choose_aim(*free_steps_);
      if (auto finding = descend(draw(*free_steps_))) return std::move(*finding);
    }
    return {};
  }

 private:
  using Trial = Sampler::Trial;
  static constexpr int iterations = 60;

  std::size_t horizon() const { return task_.property.last.value_or(0) + 1; }
  std::size_t first_pick_of(std::size_t step) const {
    return task_.system.start.picks.size() + step * task_.system.step.picks.size();
  }

  // The steps up to the last at which a choice has more than one value.
  std::size_t count_free_steps() {
    Trial low = judge_.draw(horizon());
    Trial high = low;
    for (Tape::Pick& pick : low.picks) pick.share = 0;
    for (Tape::Pick& pick : high.picks) pick.share = 1;
    judge_.run(low, {});
    judge_.run(high, {});
    std::size_t picks = low.picks.size();
    while (picks > 0 && low.picks[picks - 1].value == high.picks[picks - 1].value) --picks;
    std::size_t steps = 0;
    while (first_pick_of(steps) < picks) ++steps;
    return steps;
  }

  void choose_aim(std::size_t free_steps) {
    if (free_steps >= task_.property.first) return;
    const auto gap = static_cast<double>(task_.property.first - free_steps);
    aim_.first = free_steps + static_cast<std::size_t>(gap * std::pow(judge_.random_share(), 2));
    aim_.last = aim_.first;
  }

  Trial draw(std::size_t free_steps) {
    Trial trial = judge_.draw(horizon());
    for (Tape::Pick& pick : trial.picks) pick.share = std::round(judge_.random_share());
    const auto constant_from =
        static_cast<std::size_t>(1.25 * judge_.random_share() * static_cast<double>(free_steps));
    for (std::size_t i = first_pick_of(constant_from + 1); i < trial.picks.size(); ++i) {
      trial.picks[i].share = trial.picks[i - task_.system.step.picks.size()].share;
    }
    trial.horizon = aim_.last.value_or(0) + 1;
    return trial;
  }

  std::optional<Finding> descend(Trial trial) {
    task_.context.count("descents");
    std::vector<double> momenta(trial.picks.size());
    for (int iteration = 1; iteration <= iterations; ++iteration) {
      guide_.run(trial, {.recording = true});
      const std::vector<double> slopes = guide_.tape().gradient(trial.margin);
      const auto slope = [&](const Tape::Pick& pick) {
        return pick.node == 0 ? 0 : slopes[pick.node];
      };
      double steepest = 0;
      for (const Tape::Pick& pick : trial.picks)
        steepest = std::max(steepest, std::abs(slope(pick)));
      if (!std::isnormal(steepest)) break;

      const double stride = 0.25 * std::pow(0.04, static_cast<double>(iteration) / iterations);
      bool moved = false;
      for (std::size_t i = 0; i < momenta.size(); ++i) {
        double& share = trial.picks[i].share;
        momenta[i] = momenta[i] / 2 + slope(trial.picks[i]) / steepest;
        if (!(std::abs(momenta[i]) > 0)) continue;
        const double next = std::clamp(share - std::copysign(stride, momenta[i]), 0.0, 1.0);
        moved |= std::exchange(share, next) != next;
      }
      if (!moved) break;
      if (auto finding = iteration % 8 == 0 ? judge(trial) : std::nullopt) return finding;
    }
    return judge(trial);
  }

  // Only a run that fails in float32 too is worth reporting: other methods find the rest.
  std::optional<Finding> judge(Trial trial) {
    trial.horizon = horizon();
    judge_.run(trial, {.rounded = true});
    if (trial.failed) judge_.run(trial, {});
    return trial.failed ? confirm(task_, judge_.run_of(trial)) : std::nullopt;
  }

  Task task_;
  Property aim_;
  Sampler judge_;
  Sampler guide_;  // Of the aim.
  std::optional<std::size_t> free_steps_;
  double allowed_ = 0;
};

}  // namespace

// Unasked, it leaves short runs and very long ones to the other methods.
std::unique_ptr<Method> momentum_attack(const Task& task) {
  const Property& property = task.property;
  const bool is_asked = task.context.options().method != "auto";
  const bool is_long =
      property.last >= 24 && property.last <= 500 && !task.system.step.picks.empty();
  if (!property.last || property.goal || !(is_asked || is_long)) return nullptr;
  return std::make_unique<MomentumAttack>(task);
}

}  // namespace provenn::systems
