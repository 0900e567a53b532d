#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "systems/induction/candidate_invariant.hpp"
#include "systems/induction/methods.hpp"
#include "systems/reach/flowpipe.hpp"

namespace provenn::systems {
namespace {

// The runs from one settled state are followed until noise has spread them as far as it will. That
// set is a guess. It is enlarged a little, and the runs from all of it must return into it safely.
// If they do not, the set that they have come to is tried, ever more enlarged, and then more steps,
// with networks called in more pieces.
class RecurrentZonotope final : public Method {
 public:
  RecurrentZonotope(const Task& task, Property lasting)
      : task_(task),
        lasting_(std::move(lasting)),
        stepper_({task.system, lasting_, task.context}, relevant_slots(task.system, lasting_)),
        horizon_(task.context.parameters().candidate_horizon) {}

  Finding turn(double work) override {
    allowed_ += work;
    while (!approach_) {
      if (this->work() >= allowed_) return {};
      if (!sweep_ && !plant_seed())
        return Finding::gave_up("no zonotope was found that runs return to");
      const auto team = std::array{&stepper_};
      if (sweep_->advance(team, task_.context)) continue;
      work_ += sweep_->work();
      container_ ? judge_return() : judge_growth();
    }
    Finding finding = approach_->turn(work);
    if (finding.kind != Finding::Kind::holds) return finding;
    return Finding::holds(fmt::format(
        "Proved by a recurrent zonotope: every run gets into it{} within {}, and from anywhere in "
        "it returns within {}, "
        "all of them safe. It has {}, and lies within:{}",
        task_.property.last ? ", or to its last step," : "", counted(approach_->longest(), "step"),
        counted(return_, "step"), counted(container_->state().bounds.symbols, "generator"),
        describe(*container_, task_)));
  }

  std::optional<ProvedStarts> proved_starts() const override {
    return approach_ ? std::optional(approach_->proved_starts()) : std::nullopt;
  }

 private:
  static constexpr auto enlargements = std::to_array({1.12, 1.12, 1.3, 1.6});
  static constexpr std::size_t longest = 1024;

  double work() const { return work_ + stepper_.work() + (sweep_ ? sweep_->work() : 0); }

  void launch(const Claim& claim, const AbstractState& state) {
    const Precision precision{.patterns = task_.context.parameters().reach_patterns,
                              .pieces = pieces_};
    sweep_.emplace(claim, Cells{{state, 1}}, precision, task_.context);
  }

  // A target that is empty makes the sweep hand over its last cells as strays.
  bool plant_seed() {
    if (horizon_ > longest || pieces_ > task_.context.parameters().reach_most_pieces) return false;
    const Property unjudged{.first = std::numeric_limits<std::size_t>::max(),
                            .keep = lasting_.keep};
    const Task sampled{task_.system, unjudged, task_.context};
    Sampler sampler(sampled);
    const std::optional<AbstractState> seed =
        CandidateInvariant(sampled, sampler, horizon_).settled_state();
    work_ += sampler.work();
    if (seed) launch({.steps = horizon_, .target = &nowhere_}, *seed);
    return seed.has_value();
  }

  void judge_growth() {
    if (sweep_->strays().size() != 1) return refine(false);
    grown_ = sweep_->strays()[0].state;
    attempts_ = 0;
    enlarge();
  }

  void enlarge() {
    grown_.bounds.tidy(4 * grown_.bounds.usual_symbols());
    container_ = Container::around(grown_, enlargements[attempts_++]);
    if (!container_) return refine(false);
    launch({.steps = 2 * horizon_, .container = &*container_}, container_->state());
  }

  void judge_return() {
    if (sweep_->has_proved(0)) {
      return_ = sweep_->steps();
      approach_.emplace(task_, Claim{.steps = 8 * horizon_, .container = &*container_});
      return;
    }
    const bool was_safe = sweep_->strays().size() == 1;
    if (was_safe) grown_ = sweep_->strays()[0].state;
    was_safe&& attempts_ < enlargements.size() ? enlarge() : refine(was_safe);
  }

  // Runs that stay safe but do not return may need longer to settle.
  void refine(bool was_safe) {
    sweep_.reset();
    container_.reset();
    if (was_safe || task_.system.networks.empty()) horizon_ *= 2;
    pieces_ =
        pieces_ == 1 ? task_.context.parameters().reach_first_pieces : (was_safe ? 2 : 4) * pieces_;
  }

  Task task_;
  Property lasting_;
  SetStepper stepper_;
  std::size_t horizon_;
  std::size_t pieces_ = 1;
  Parallelotopes nowhere_;
  AbstractState grown_;
  std::size_t attempts_ = 0;
  std::optional<Container> container_;
  std::optional<Sweep>
      sweep_;  // It grows the set or, once there is a container, follows the runs back.
  std::size_t return_ = 0;
  std::optional<Flowpipe> approach_;
  double work_ = 0;
  double allowed_ = 0;
};

}  // namespace

std::unique_ptr<Method> recurrent_zonotope(const Task& task) {
  std::optional<Property> lasting = for_ever(task);
  return lasting ? std::make_unique<RecurrentZonotope>(task, std::move(*lasting)) : nullptr;
}

}  // namespace provenn::systems
