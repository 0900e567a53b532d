#include "systems/step/run_enclosure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "systems/step/set_arithmetic.hpp"

namespace provenn::systems {
namespace {

using Ending = Replay::Ending;

class RunEnclosure {
 public:
  RunEnclosure(const Task& task, const Run& run)
      : task_(task),
        system_(task.system),
        run_(run),
        arithmetic_(task),
        evaluator_(task.system, arithmetic_, &arithmetic_) {}

  Replay follow() {
    constexpr std::size_t most_forks = 64;
    waiting_.emplace_back();
    std::size_t forks = 0;
    while (!waiting_.empty() && obstacle_.empty()) {
      Way way = std::move(waiting_.back());
      waiting_.pop_back();
      arithmetic_.given = way.stage == 0 ? &run_.start : &run_.steps[way.stage - 1];
      evaluator_.enter(
          arithmetic_.begin(way.stage == 0 ? system_.start : system_.step, way.state, {}));
      for (bool has_more = true; has_more;) {
        task_.context.check();
        evaluator_.restart();
        Way next = execute(way.stage);
        const bool is_void = arithmetic_.is_void();
        has_more = arithmetic_.advance();
        if (has_more && ++forks > most_forks) return {.ending = Ending::undecidable};
        if (!is_void) keep(std::move(next), has_more ? way.replay : std::move(way.replay));
      }
    }
    if (forks > 0) longest_.states.clear();
    return conclude();
  }

  double work() const { return arithmetic_.work(); }

 private:
  // The start is stage 0, and step k is stage k + 1.
  struct Way {
    std::size_t stage = 0;
    AbstractState state{};
    Replay replay{};
  };

  Ball ball_of(const SetArithmetic::Number& number) const {
    if (number.exact != nullptr) return {*number.exact};
    const Interval range = arithmetic_.range(number);
    if (!range.finite()) return {0, infinity};
    return {range.middle(), std::max(range.radius(), std::numeric_limits<double>::min())};
  }

  void describe(std::size_t step, std::size_t variables, Replay& replay) {
    replay.trace.push_back(describe_step(system_, step, evaluator_, variables,
                                         [&](const auto& number) { return ball_of(number); }));
    if (!task_.property.is_liveness()) return;
    std::vector<Ball>& state = replay.states.emplace_back();
    for (const SetArithmetic::Number& number : evaluator_.state()) state.push_back(ball_of(number));
  }

  // Whether a condition that has been read owes its value to something within the step.
  bool rests_on_event(Id condition, std::set<Id>& seen) {
    const Expression& expression = system_.expressions[condition];
    if (expression.op == Op::event) return true;
    if (is_comparison(expression.op) || !seen.insert(condition).second) return false;
    const auto is_decisive = [&](Id operand) {
      return expression.op != Op::negation &&
             evaluator_.truth(operand) == (expression.op == Op::any);
    };
    const auto rests = [&](Id operand) { return rests_on_event(operand, seen); };
    const auto decisive = std::ranges::find_if(expression.operands, is_decisive);
    return decisive != expression.operands.end() ? rests(*decisive)
                                                 : std::ranges::any_of(expression.operands, rests);
  }

  // A nested property may watch a step for later, and be broken by what the step begins with.
  bool fails_within(std::size_t step, Ending ending) {
    const Property& property = task_.property;
    if (ending != Ending::broken || !property.is_nested) return true;
    std::set<Id> seen;
    return (property.keep && rests_on_event(property.keep->truth, seen)) ||
           (property.goal && !property.goal_only_ends && step == property.last &&
            rests_on_event(property.goal->truth, seen));
  }

  // Returns whether the run goes on from the stage. The replay gets only this stage's rows.
  bool passes(std::size_t stage, Replay& replay) {
    if (stage == 0) return !replay.is_stopped_by(evaluator_.stop(system_.start.checks));
    const std::size_t step = stage - 1;
    if (const Check* check = evaluator_.stop(system_.step.checks); replay.is_stopped_by(check)) {
      if (check->kind == Check::Kind::fault) describe(step, check->variables, replay);
      return false;
    }
    describe(step, system_.variables.size(), replay);
    const Check* fault = nullptr;
    const Standing standing = evaluator_.judge(task_.property, step, fault);
    if (fault == nullptr && standing == Standing::pending)
      fault = evaluator_.stop(system_.step.late_checks);
    if (!replay.is_stopped_by(fault)) {
      if (standing == Standing::pending) return true;
      replay.ending = standing == Standing::broken ? Ending::broken : Ending::satisfied;
    }
    if (fault != nullptr && fault->is_loss) {
      replay.ending = Ending::undecidable;
      replay.obstacle = fmt::format("the solution of a run cannot be followed through step {}: {}",
                                    step, arithmetic_.flow().loss());
    } else if (const Moment* moment = arithmetic_.moment();
               moment != nullptr && moment->share > 0 && fails_within(step, replay.ending)) {
      std::vector<double> moving;
      moving.reserve(moment->moving.size());
      for (const Interval range : moment->moving) moving.push_back(range.middle());
      replay.trace.push_back(describe_moment(system_, replay.trace.back(), moment->share, moving));
    }
    return false;
  }

  Way execute(std::size_t stage) {
    Way next{.stage = stage + 1};
    if (!passes(stage, next.replay)) return next;
    const SetArithmetic::Numbers state =
        evaluator_.numbers(stage == 0 ? system_.start.next : system_.step.next);
    next.state = arithmetic_.project(state);
    next.state.bounds.tidy();
    for (std::size_t i = 0; i < state.size() && next.stage > run_.steps.size(); ++i)
      next.replay.state.push_back(ball_of(state[i]));
    return next;
  }

  void keep(Way next, Replay before) {
    std::ranges::move(next.replay.trace, std::back_inserter(before.trace));
    std::ranges::move(next.replay.states, std::back_inserter(before.states));
    next.replay.trace = std::move(before.trace);
    next.replay.states = std::move(before.states);
    if (next.replay.ending == Ending::unfinished && next.stage <= run_.steps.size())
      return waiting_.push_back(std::move(next));
    endings_.insert(next.replay.ending);
    if (obstacle_.empty()) obstacle_ = next.replay.obstacle;
    if (next.replay.trace.size() >= longest_.trace.size()) longest_ = std::move(next.replay);
  }

  Replay conclude() {
    if (endings_.size() == 1 && obstacle_.empty()) return std::move(longest_);
    const bool may_fail = endings_.contains(Ending::broken) || endings_.contains(Ending::fault);
    if (obstacle_.empty() && may_fail) {
      obstacle_ = fmt::format(
          "even the enclosure of a single run leaves open whether it {}, since {}",
          endings_.contains(Ending::broken) ? "breaks the property" : "reaches a modelling error",
          arithmetic_.flow().has_been_rough()
              ? "the right side of its equations is discontinuous or has no derivative on its way"
              : "it meets a bound exactly, or its errors grow too fast");
    }
    return {.ending = Ending::undecidable, .obstacle = obstacle_};
  }

  Task task_;
  const System& system_;
  const Run& run_;
  SetArithmetic arithmetic_;
  Evaluator<SetArithmetic> evaluator_;
  std::vector<Way> waiting_;
  std::set<Ending> endings_;
  std::string obstacle_;
  Replay longest_;
};

}  // namespace

Replay enclose_run(const Task& task, const Run& run) {
  RunEnclosure enclosure(task, run);
  Replay replay;
  try {
    replay = enclosure.follow();
  } catch (const Undecidable&) {
    replay.ending = Ending::undecidable;
  }
  replay.work = enclosure.work();
  return replay;
}

}  // namespace provenn::systems
