#include "systems/step/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "model/system/stored_values.hpp"
#include "provenn/error.hpp"
#include "systems/flow/excerpt.hpp"
#include "systems/flow/series.hpp"
#include "systems/flow/trajectory.hpp"
#include "systems/reach/dead_ends.hpp"

namespace provenn::systems {
namespace {

// A simulation solves differential equations in doubles.
class BallIntegrator final : public Integrator<Ball> {
 public:
  static constexpr Trajectory::Accuracy for_tables{.tolerance = 1e-12,
                                                   .least_strides = 32,
                                                   .least_switching_strides = 1024,
                                                   .most_strides = 400'000};
  static constexpr Trajectory::Accuracy for_pictures{.tolerance = 1e-9,
                                                     .least_strides = 4,
                                                     .least_switching_strides = 128,
                                                     .most_strides = 20'000};

  BallIntegrator(const System& system, Trajectory::Accuracy accuracy, Context& context)
      : trajectory_(system, tape_, accuracy, context) {}

  double work() const { return tape_.work(); }

  void depart(const std::vector<Ball>& inputs) override { trajectory_.depart(nearest(inputs)); }
  std::size_t watch(const Watch& watch, const std::vector<Ball>& held) override {
    const std::size_t outcome = trajectory_.watch(watch, nearest(held));
    if (outcome == watch.lost()) throw Undecidable();
    return outcome;
  }
  std::vector<Ball> arrive() override {
    std::vector<Ball> balls;
    for (const double number : at(1)) balls.push_back({number, 1e-300});
    return balls;
  }

  std::vector<double> at(double share) {
    std::vector<double> moving;
    for (const Tape::Number number : trajectory_.at(share)) {
      if (!std::isfinite(number.value)) throw Undecidable();
      moving.push_back(number.value);
    }
    return moving;
  }

 private:
  static Trajectory::Numbers nearest(const std::vector<Ball>& balls) {
    Trajectory::Numbers numbers;
    for (const Ball& ball : balls) numbers.push_back({round_nearest(ball.centre)});
    return numbers;
  }

  Tape tape_;
  Trajectory trajectory_;
};

class Simulation {
 public:
  Simulation(const System& system, std::uint64_t seed, Context& context, Tracing* tracing = nullptr)
      : system_(system),
        context_(context),
        random_(seed),
        arithmetic_(
            256, false, [this](const auto&... given) { return pick(given...); }, context),
        integrator_(system,
                    tracing != nullptr ? BallIntegrator::for_pictures : BallIntegrator::for_tables,
                    context),
        evaluator_(system, arithmetic_, &integrator_),
        tracing_(tracing) {
    if (tracing != nullptr) moving_.emplace(system, tracing->watched);
  }

  Evaluator<BallArithmetic>& evaluator() { return evaluator_; }

  // `choose` makes the picks of a stage, and returns the check that stops them, if any does. A
  // tracing follows the last step up to `last_share` of the period.
  template <typename Choose>
  Replay run(std::size_t steps, const Choose& choose, double last_share = 1) {
    Replay result;
    try {
      if (result.is_stopped_by(choose(system_.start, 0))) return result;
      for (std::size_t step = 0; step < steps; ++step) {
        context_.check();
        if (step > 0 && result.is_stopped_by(evaluator_.stop(system_.step.late_checks))) {
          // The fault may lie anywhere in the step before, so only its beginning is sure.
          while (tracing_ != nullptr && tracing_->sights.back().share > 0)
            tracing_->sights.pop_back();
          break;
        }
        evaluator_.enter(evaluator_.numbers(step == 0 ? system_.start.next : system_.step.next));
        const Check* stop = choose(system_.step, step);
        const bool stops = result.is_stopped_by(stop);
        result.trace.push_back(describe_step(system_, step, evaluator_,
                                             stops ? stop->variables : system_.variables.size()));
        if (stops || (tracing_ != nullptr && !trace(step, step + 1 < steps ? 1 : last_share)))
          break;
      }
    } catch (const Undecidable&) {
      result.ending = Replay::Ending::undecidable;
    }
    if (tracing_ != nullptr) tracing_->work -= integrator_.work();
    return result;
  }

  // The row of the present step, at a later time within it.
  Step row_at(const Step& row, double share) {
    if (system_.flow.slots.empty()) return describe_moment(system_, row, share, {});
    evaluator_.depart(system_.flow.solution);
    return describe_moment(system_, row, share, integrator_.at(share));
  }

  // Picks that are too rare to hit are searched for.
  const Check* choose_at_random(const Stage& stage) {
    const Check* stop = nullptr;
    for (std::size_t draws = stage.picks.empty() ? 1 : 200; draws > 0; --draws) {
      picks_.assign(stage.picks.size(), std::nullopt);
      stop = attempt(stage);
      if (stop == nullptr || stop->kind == Check::Kind::fault) return stop;
    }
    const auto found =
        find_picks(system_, &stage == &system_.start ? nullptr : &evaluator_.state(), context_)
            .picks;
    if (!found) return stop;
    picks_.assign(found->begin(), found->end());
    return attempt(stage);
  }

  const Check* choose_as_stored(const Stage& stage, const Step& stored, const std::string& place,
                                bool is_last) {
    const bool is_start = &stage == &system_.start;
    picks_.assign(stage.picks.size(), std::nullopt);
    const Check* stop = nullptr;
    for (const Variable& variable : system_.variables) {
      if (variable.picks.empty() || is_start != (variable.role == Variable::Role::state)) continue;
      const auto numbers = stored_numbers(stored, variable, place);
      if (numbers) {
        adopt(system_, variable, *numbers, evaluator_, picks_);
      } else if (is_start || !is_last) {
        throw InputError(fmt::format(
            "{}: `{}` is missing; in CSV, the first row has the names as the system spells them",
            place, variable.name));
      }
    }
    const auto given = picks_;
    for (int draws = 0; draws < 200 && (draws == 0 || (stop != nullptr && picks_ != given));
         ++draws) {
      picks_ = given;
      stop = attempt(stage);
    }
    if (stop != nullptr && stop->kind == Check::Kind::assumption) {
      throw InputError(
          fmt::format("{}: this breaks {} line", place, is_start ? "a `start`" : "an `assume`"));
    }
    if (!is_start && stop == nullptr) compare(stored, place);
    return stop;
  }

 private:
  double nearest_value(Id id) {
    if (is_truth(system_.expressions[id].op)) return evaluator_.truth(id) ? 1 : 0;
    return round_nearest(evaluator_.number(id).centre);
  }

  // Adds the sights of the present step, up to a share of the period. False if no work is left.
  bool trace(std::size_t step, double end) {
    Tracing::Sight sight{step};
    for (const Id id : tracing_->watched) sight.values.push_back(nearest_value(id));
    tracing_->sights.push_back(sight);
    const std::size_t size = system_.flow.slots.size();
    std::vector<Interval> inputs(size);
    for (const Id id : moving_->held) inputs.push_back(Interval::point(nearest_value(id)));
    IntervalAlgebra algebra;
    Series series(moving_->fragment, algebra, false);
    for (std::size_t part = 1; sight.share < end; ++part) {
      sight.share = std::min(end, static_cast<double>(part) / static_cast<double>(tracing_->parts));
      if (!moving_->places.empty()) {
        evaluator_.depart(system_.flow.solution);
        std::ranges::transform(integrator_.at(sight.share), inputs.begin(), Interval::point);
        series.start(inputs, false);
      }
      for (std::size_t i = 0; i < moving_->places.size(); ++i)
        sight.values[moving_->places[i]] = series.output(i).middle();
      tracing_->sights.push_back(sight);
    }
    return integrator_.work() < tracing_->work;
  }

  const Check* attempt(const Stage& stage) {
    context_.check();
    evaluator_.restart();
    return evaluator_.stop(stage.checks);
  }

  Rational pick(const Expression& choice, const Rational& lower, const Rational& upper) {
    std::optional<Rational>& picked = picks_[choice.index];
    if (picked) return *picked;
    const Rational share = std::uniform_real_distribution()(random_);
    if (choice.op == Op::integer_choice)
      return *(picked = lower + floor_of(share * (upper - lower + 1)));
    picked = lower + share * (upper - lower);
    // A double is stored and read back as it is.
    const double nearest = round_nearest(*picked);
    if (std::isfinite(nearest) && lower <= nearest && nearest <= upper) picked = nearest;
    return *picked;
  }

  // A pick is moved into its range, so one that was outside shows here as a difference.
  void compare(const Step& stored, const std::string& place) {
    for (const Variable& variable : system_.variables) {
      const auto numbers = stored_numbers(stored, variable, place);
      if (!numbers ||
          std::ranges::equal(*numbers, centres(evaluator_, variable.values, variable.is_truth),
                             is_near)) {
        continue;
      }
      if (variable.role == Variable::Role::choice ||
          (variable.role == Variable::Role::state && at_step_0_)) {
        throw InputError(fmt::format("{}: `{}` is outside its range", place, variable.name));
      }
      if (std::exchange(has_differed_, true)) continue;
      context_.warn(
          fmt::format("{}: `{}` is not what the system makes of this run", place, variable.name));
    }
    at_step_0_ = false;
  }

  const System& system_;
  Context& context_;
  std::mt19937_64 random_;
  std::vector<std::optional<Rational>> picks_;
  BallArithmetic arithmetic_;
  BallIntegrator integrator_;
  Evaluator<BallArithmetic> evaluator_;
  Tracing* tracing_;
  std::optional<MovingPart> moving_;  // Of what is traced.
  bool at_step_0_ = true;
  bool has_differed_ = false;
};

// If a stored run ends with a row between two steps: the share of its step that has passed there.
std::optional<double> last_moment(const System& system, const std::vector<Step>& stored,
                                  const std::string& source) {
  if (!system.period || stored.size() < 2) return std::nullopt;
  const auto read = [&](const char* name) {
    return stored_numbers(stored.back(), {.name = name, .values = {0}}, source + ": its last row");
  };
  const Rational step = stored.size() - 2;
  if (read("step") != std::vector{step}) return std::nullopt;
  const auto time = read("time");
  const Rational share = time ? Rational(time->front() / system.period->near - step) : -1;
  if (share < 0 || share > Rational(1'000'001, 1'000'000)) {
    throw InputError(source +
                     ": its last row repeats a step, so it needs a `time` within that step");
  }
  return std::min(round_nearest(share), 1.0);
}

}  // namespace

Replay random_run(const System& system, std::size_t last, std::uint64_t seed, Context& context,
                  Tracing* tracing) {
  Simulation simulation(system, seed, context, tracing);
  return simulation.run(last + 1, [&](const Stage& stage, std::size_t) {
    return simulation.choose_at_random(stage);
  });
}

Replay rerun(const System& system, const std::vector<Step>& stored, const std::string& source,
             Context& context, Tracing* tracing) {
  if (stored.empty()) throw InputError(source + ": the run has no step");
  Simulation simulation(system, context.options().seed, context, tracing);
  const std::optional<double> moment = last_moment(system, stored, source);
  const std::size_t steps = stored.size() - (moment ? 1 : 0);
  const auto choose = [&](const Stage& stage, std::size_t step) {
    return simulation.choose_as_stored(
        stage, stored[step], fmt::format("{}: step {}", source, step), step + 1 == stored.size());
  };
  Replay replay = simulation.run(steps, choose, moment.value_or(0));
  try {
    if (moment && replay.ending == Replay::Ending::unfinished && replay.trace.size() == steps)
      replay.trace.push_back(simulation.row_at(replay.trace.back(), *moment));
  } catch (const Undecidable&) {
    replay.ending = Replay::Ending::undecidable;
  }
  return replay;
}

void observe_rerun(const Task& task, const std::vector<Step>& stored,
                   const Evaluator<BallArithmetic>::CallObserver& observer) {
  Simulation simulation(task.system, task.context.options().seed, task.context);
  simulation.evaluator().observe_calls(observer);
  const std::size_t steps = stored.size() - (last_moment(task.system, stored, "the run") ? 1 : 0);
  simulation.run(steps, [&](const Stage& stage, std::size_t step) {
    const Check* stop =
        simulation.choose_as_stored(stage, stored[step], "the run", step + 1 == stored.size());
    if (stop == nullptr && &stage == &task.system.step)
      simulation.evaluator().judge(task.property, step, stop);
    return stop;
  });
}

}  // namespace provenn::systems
