#include "systems/step/stepper.hpp"

#include <algorithm>

#include "model/system/influence.hpp"
#include "systems/step/symbolic.hpp"

namespace provenn::systems {
namespace {

using End = Transition::End;

constexpr std::size_t most_ways = 200000;

// One execution of a stage. A run that ends on the way needs no fork: it is noted in passing.
class Passage {
 public:
  Passage(Symbolic& symbolic, const Trail& trail, const Stage& stage,
          std::vector<Transition>& transitions)
      : symbolic_(symbolic), trail_(trail), stage_(stage), transitions_(transitions) {}

  bool pass(const Checks& checks) {
    return std::ranges::all_of(checks, [&](const Check& check) {
      const Formula& condition = symbolic_.truth(check.condition);
      if (check.kind == Check::Kind::assumption) return go_on_if(condition);
      end_if(End::fault, condition);
      return go_on_if(negation(condition));
    });
  }

  // Follows `Evaluator::judge`.
  bool judge(const Property& property, std::size_t step, const StepperOptions& options) {
    if (step < property.first) return true;
    const bool endings = options.endings;
    if (const auto& goal = property.goal) {
      if (!pass(goal->checks)) return false;
      const Formula& reached = symbolic_.truth(goal->truth, options.open_property);
      if (endings) end_if(End::satisfied, reached);
      if (step == property.last) end_if(End::broken, negation(reached));
      if (step == property.last || !go_on_if(negation(reached))) return false;
    }
    if (const auto& keep = property.keep) {
      if (!pass(keep->checks)) return false;
      kept_ = symbolic_.truth(keep->truth, options.open_property);
      end_if(End::broken, negation(kept_));
      if (kept_.is_false()) return false;
    }
    if (step == property.last) {
      if (endings) end_if(End::satisfied, kept_);
      return false;
    }
    symbolic_.presume(kept_);
    return true;
  }

  void go_onward() {
    transitions_.push_back(symbolic_.onward(stage_));
    transitions_.back().kept = std::move(kept_);
  }

 private:
  bool go_on_if(const Formula& condition) {
    if (!condition.is_false()) symbolic_.require(condition);
    return !condition.is_false();
  }

  void end_if(End end, const Formula& condition) {
    if (condition.is_false()) return;
    symbolic_.picks(
        stage_);  // Also where the ending is known, so that the executions stay the same.
    if (trail_.is_new()) transitions_.push_back(symbolic_.transition(end, stage_, condition));
  }

  Symbolic& symbolic_;
  const Trail& trail_;
  const Stage& stage_;
  std::vector<Transition>& transitions_;
  Formula kept_;
};

}  // namespace

bool Cell::is_point() const {
  return std::ranges::all_of(fixed, [](const auto& number) { return number.has_value(); });
}

Stepper::Stepper(const Task& task, StepperOptions options)
    : task_(task), options_(options), slots_(relevant_slots(task.system, task.property)) {
  for (const Expression& expression : task.system.expressions) {
    partial_.push_back(expression.op == Op::divide ||
                       std::ranges::any_of(expression.operands,
                                           [&](Id operand) -> bool { return partial_[operand]; }));
  }
}

std::vector<Transition> Stepper::start() { return explore({}, std::nullopt); }

std::vector<Transition> Stepper::step(const Cell& cell, std::size_t step) {
  return explore(cell, step);
}

std::vector<Transition> Stepper::explore(const Cell& cell, std::optional<std::size_t> step) {
  const Stage& stage = step ? task_.system.step : task_.system.start;
  const Symbolic::Setting setting{task_, slots_, partial_, options_.most_integers};
  std::vector<Transition> transitions;
  Trail trail;
  std::size_t ways = 0;
  do {
    task_.context.check();
    if (++ways > most_ways) throw TooManyCases();
    Symbolic symbolic(setting, cell, trail);
    Passage passage(symbolic, trail, stage, transitions);
    try {
      if (passage.pass(stage.checks) && (!step || passage.judge(task_.property, *step, options_)) &&
          passage.pass(stage.late_checks)) {
        passage.go_onward();
      }
    } catch (const Infeasible&) {
      work_ += 5e4;
    }
    work_ += 3e4 + symbolic.work();
  } while (trail.advance());
  return transitions;
}

Cell Stepper::box_at(std::size_t step, std::span<const Interval> box) const {
  Cell cell{.fixed = Cell::Pattern(slots_.size())};
  std::vector<Interval> ranges(box.begin(), box.end());
  const auto& clock = task_.system.clock;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (!clock || clock->slot != slots_[i]) continue;
    cell.fixed[i] = std::min(step, clock->limit.value_or(step));
    ranges[i] = Interval::around(*cell.fixed[i]);
  }
  cell.bounds = Zonotope::of(ranges);
  return cell;
}

}  // namespace provenn::systems
