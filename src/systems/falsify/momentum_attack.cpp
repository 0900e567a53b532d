#include "systems/falsify/methods.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "systems/falsify/run_objective.hpp"

namespace provenn::systems {
namespace {

// A recurrent network that has converged to an attractor has forgotten its inputs, so the
// property's own margin is flat. Two things keep the gradient useful. The descent aims at the
// property's condition at an earlier step, soon after the last choice. And most starts end on a
// stretch of constant choices, which leaves the earlier ones something to decide.
class MomentumAttack final : public Method, RunObjective {
 public:
  explicit MomentumAttack(const Task& task)
      : task_(task),
        parameters_(task.context.parameters()),
        aim_(task.property),
        judge_(task),
        guide_({task.system, aim_, task.context}) {}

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
  std::size_t horizon() const { return task_.property.last.value_or(0) + 1; }
  std::size_t first_pick_of(std::size_t step) const {
    return task_.system.start.picks.size() + step * task_.system.step.picks.size();
  }

  // Counts the steps up to the last at which a choice has more than one value.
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
    trial_ = std::move(trial);
    evaluations_ = 0;
    is_stuck_ = false;
    const std::size_t steps = parameters_.momentum_steps;
    const double decay = std::pow(parameters_.momentum_shrinkage, 1 / static_cast<double>(steps));
    descend_from(trial_, parameters_.momentum_stride * decay, decay,
                 {.steps = steps, .momentum = parameters_.pgd_momentum, .widening_steps = steps},
                 task_.context);
    return found_ ? std::exchange(found_, std::nullopt) : judge(trial_);
  }

  // Gradients through many steps differ vastly in size, so each is scaled to a largest entry of 1
  // before it joins the momentum.
  std::span<const double> evaluate(std::span<double> point, std::size_t /*lanes*/) override {
    is_stuck_ =
        evaluations_ > 0 && std::ranges::equal(point, trial_.picks, {}, {}, &Tape::Pick::share);
    if (is_stuck_) return {&trial_.margin.value, 1};
    run_at(point, trial_, guide_, {.recording = true});
    gradient_ = gradient_of(trial_, guide_);
    double steepest = 0;
    for (const double slope : gradient_) steepest = std::max(steepest, std::abs(slope));
    for (double& slope : gradient_) slope /= steepest;
    is_stuck_ = !std::isnormal(steepest);
    if (evaluations_ > 0 && evaluations_ % parameters_.momentum_judging_period == 0)
      found_ = judge(trial_);
    ++evaluations_;
    return {&trial_.margin.value, 1};
  }

  std::span<const double> differentiate(std::span<const std::uint64_t> /*targets*/) override {
    return gradient_;
  }
  bool is_finished() const override { return is_stuck_ || found_; }

  // Only a run that fails in float32 too is worth reporting: other methods find the rest.
  std::optional<Finding> judge(Trial trial) {
    trial.horizon = horizon();
    judge_.run(trial, {.rounded = true});
    if (trial.failed) judge_.run(trial, {});
    return trial.failed ? confirm(task_, judge_.run_of(trial)) : std::nullopt;
  }

  Task task_;
  const Parameters& parameters_;
  Property aim_;
  Sampler judge_;  // Runs against the property.
  Sampler guide_;  // Runs against the aim.
  std::optional<std::size_t> free_steps_;
  double allowed_ = 0;

  // The state of a descent.
  Trial trial_;
  std::size_t evaluations_ = 0;
  std::vector<double> gradient_;
  bool is_stuck_ = false;
  std::optional<Finding> found_;
};

}  // namespace

std::unique_ptr<Method> momentum_attack(const Task& task) {
  if (!task.property.last || (task.property.goal && !task.property.goal_only_ends)) return nullptr;
  return std::make_unique<MomentumAttack>(task);
}

}  // namespace provenn::systems
