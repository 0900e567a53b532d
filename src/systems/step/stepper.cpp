#include "systems/step/stepper.hpp"

#include <algorithm>
#include <cassert>

#include "model/system/influence.hpp"
#include "systems/step/symbolic.hpp"

namespace provenn::systems {
namespace {

using End = Transition::End;

// One execution of a stage. A run that ends on the way needs no fork: it is noted in passing.
class StageExecution {
 public:
  StageExecution(Symbolic& symbolic, const PathEnumerator& paths, const Stage& stage,
                 std::vector<Transition>& transitions)
      : symbolic_(symbolic), paths_(paths), stage_(stage), transitions_(transitions) {}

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
    if (const auto& goal = property.goal_at(step)) {
      if (!pass(goal->checks)) return false;
      const Formula& reached = symbolic_.truth(goal->truth, options.open_property);
      if (endings) end_if(End::satisfied, reached);
      if (step == property.last) end_if(End::broken, negation(reached));
      if (step == property.last || !go_on_if(negation(reached))) return false;
    }
    if (const auto& keep = property.keep_at(step)) {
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
    // The picks change the graph, so every execution makes them, even one that repeats this ending.
    symbolic_.picks(stage_);
    if (paths_.is_new()) transitions_.push_back(symbolic_.transition(end, stage_, condition));
  }

  Symbolic& symbolic_;
  const PathEnumerator& paths_;
  const Stage& stage_;
  std::vector<Transition>& transitions_;
  Formula kept_;
};

}  // namespace

std::vector<Interval> box_of(const Formula& ends, const Graph& graph, std::size_t first) {
  const Values& inputs = graph.inputs();
  std::vector<Interval> box(inputs.size() - first, Interval::whole());
  const auto apply = [&](const auto& recurse, const Formula& formula) -> void {
    assert(formula.kind() != Formula::Kind::any);
    for (const Formula& child : formula.children()) recurse(recurse, child);
    if (formula.kind() != Formula::Kind::atom) return;
    assert(formula.atom().terms.size() == 1);
    const auto& [input, coefficient] = formula.atom().terms.front();
    Interval& range = box[std::ranges::lower_bound(inputs, input) - inputs.begin() - first];
    const Rational limit = -formula.atom().constant / coefficient;
    range = intersect(range, coefficient > 0 ? Interval{-infinity, round_up(limit)}
                                             : Interval{round_down(limit), infinity});
  };
  apply(apply, ends);
  return box;
}

Stepper::Stepper(const Task& task, StepperOptions options)
    : task_(task), options_(options), slots_(relevant_slots(task.system, task.property)) {
  for (const Expression& expression : task.system.expressions) {
    partial_.push_back(expression.op == Op::divide || expression.function == &functions::log ||
                       std::ranges::any_of(expression.operands,
                                           [&](Id operand) -> bool { return partial_[operand]; }));
  }
}

std::vector<Transition> Stepper::start() { return explore({}, std::nullopt); }

std::vector<Transition> Stepper::step(const AbstractState& state, std::size_t step) {
  assert(state.fixed.size() == slots_.size() && state.bounds.rows.size() == slots_.size());
  return explore(state, step);
}

std::vector<Transition> Stepper::explore(const AbstractState& state,
                                         std::optional<std::size_t> step) {
  const Stage& stage = step ? task_.system.step : task_.system.start;
  const Symbolic::Setting setting{task_, slots_, partial_, options_.most_integers};
  std::vector<Transition> transitions;
  PathEnumerator paths;
  std::size_t ways = 0;
  do {
    task_.context.check();
    if (++ways > most_ways) throw TooManyCases();
    Symbolic symbolic(setting, state, paths);
    StageExecution execution(symbolic, paths, stage, transitions);
    try {
      if (execution.pass(stage.checks) &&
          (!step || execution.judge(task_.property, *step, options_)) &&
          execution.pass(stage.late_checks)) {
        execution.go_onward();
      }
    } catch (const Infeasible&) {
      work_ += 5e4;
    }
    work_ += 3e4 + symbolic.work();
  } while (paths.advance());
  return transitions;
}

AbstractState Stepper::box_at(std::size_t step, std::span<const Interval> box) const {
  assert(box.size() == slots_.size());
  AbstractState state{.fixed = AbstractState::Pattern(slots_.size())};
  std::vector<Interval> ranges(box.begin(), box.end());
  const auto& clock = task_.system.clock;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (!clock || clock->slot != slots_[i]) continue;
    state.fixed[i] = std::min(step, clock->limit.value_or(step));
    ranges[i] = Interval::around(*state.fixed[i]);
  }
  state.bounds = Zonotope::of(ranges);
  return state;
}

}  // namespace provenn::systems
