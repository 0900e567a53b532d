#include "systems/step/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "model/system/stored_values.hpp"
#include "provenn/error.hpp"
#include "systems/reach/dead_ends.hpp"

namespace provenn::systems {
namespace {

class Simulation {
 public:
  Simulation(const System& system, std::uint64_t seed, Context& context)
      : system_(system),
        context_(context),
        random_(seed),
        arithmetic_(
            256, false, [this](const auto&... given) { return pick(given...); }, context),
        evaluator_(system, arithmetic_) {}

  Evaluator<BallArithmetic>& evaluator() { return evaluator_; }

  // `choose` makes the picks of a stage, and returns the check that stops them, if any does.
  template <typename Choose>
  Replay run(std::size_t steps, const Choose& choose) {
    Replay result;
    try {
      if (result.is_stopped_by(choose(system_.start, 0))) return result;
      for (std::size_t step = 0; step < steps; ++step) {
        context_.check();
        if (step > 0 && result.is_stopped_by(evaluator_.stop(system_.step.late_checks))) break;
        evaluator_.enter(evaluator_.numbers(step == 0 ? system_.start.next : system_.step.next));
        const Check* stop = choose(system_.step, step);
        const bool stops = result.is_stopped_by(stop);
        result.trace.push_back(
            describe_step(system_, evaluator_, stops ? stop->variables : system_.variables.size()));
        if (stops) break;
      }
    } catch (const Undecidable&) {
      result.ending = Replay::Ending::undecidable;
    }
    return result;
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
  Evaluator<BallArithmetic> evaluator_;
  bool at_step_0_ = true;
  bool has_differed_ = false;
};

}  // namespace

Replay random_run(const System& system, std::size_t last, std::uint64_t seed, Context& context) {
  Simulation simulation(system, seed, context);
  return simulation.run(last + 1, [&](const Stage& stage, std::size_t) {
    return simulation.choose_at_random(stage);
  });
}

Replay rerun(const System& system, const std::vector<Step>& stored, const std::string& source,
             Context& context) {
  if (stored.empty()) throw InputError(source + ": the run has no step");
  Simulation simulation(system, context.options().seed, context);
  return simulation.run(stored.size(), [&](const Stage& stage, std::size_t step) {
    return simulation.choose_as_stored(
        stage, stored[step], fmt::format("{}: step {}", source, step), step + 1 == stored.size());
  });
}

void observe_rerun(const Task& task, const std::vector<Step>& stored,
                   const Evaluator<BallArithmetic>::CallObserver& observer) {
  Simulation simulation(task.system, task.context.options().seed, task.context);
  simulation.evaluator().observe_calls(observer);
  simulation.run(stored.size(), [&](const Stage& stage, std::size_t step) {
    const Check* stop =
        simulation.choose_as_stored(stage, stored[step], "the run", step + 1 == stored.size());
    if (stop == nullptr && &stage == &task.system.step)
      simulation.evaluator().judge(task.property, step, stop);
    return stop;
  });
}

}  // namespace provenn::systems
