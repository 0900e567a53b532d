#include "model/system/run_replay.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace provenn::systems {
namespace {

// Longer fractions would bury a trace. They follow from the picks, which are always shown.
constexpr std::size_t most_shown_bits = 2200;

Replay replay_with(std::size_t bits, const System& system, const Property& property, const Run& run,
                   Context& context) {
  const Run::Picks* picks = &run.start;
  const auto picker = [&](const Expression& choice, const Rational&, const Rational&) {
    return choice.index < picks->size() ? (*picks)[choice.index] : Rational();
  };
  BallArithmetic arithmetic(bits, true, picker, context);
  Evaluator evaluator(system, arithmetic);
  Replay result;
  if (result.is_stopped_by(evaluator.stop(system.start.checks))) return result;
  for (std::size_t step = 0; step < run.steps.size(); ++step) {
    context.check();
    if (step > 0 && result.is_stopped_by(evaluator.stop(system.step.late_checks))) return result;
    evaluator.enter(evaluator.numbers(step == 0 ? system.start.next : system.step.next));
    picks = &run.steps[step];
    if (const Check* check = evaluator.stop(system.step.checks); result.is_stopped_by(check)) {
      if (check->kind == Check::Kind::fault) {
        result.trace.push_back(describe_step(system, step, evaluator, check->variables));
      }
      return result;
    }
    result.trace.push_back(describe_step(system, step, evaluator, system.variables.size()));
    if (property.is_liveness()) result.states.push_back(evaluator.state());
    const Check* fault = nullptr;
    const Standing standing = evaluator.judge(property, step, fault);
    if (result.is_stopped_by(fault)) return result;
    if (standing != Standing::pending) {
      result.ending =
          standing == Standing::broken ? Replay::Ending::broken : Replay::Ending::satisfied;
      return result;
    }
  }
  const Stage& last = run.steps.empty() ? system.start : system.step;
  if (!result.is_stopped_by(evaluator.stop(last.late_checks)))
    result.state = evaluator.numbers(last.next);
  return result;
}

}  // namespace

bool Replay::is_stopped_by(const Check* check) {
  if (check == nullptr) return false;
  ending = check->kind == Check::Kind::fault ? Ending::fault : Ending::blocked;
  fault = check->message;
  return true;
}

std::optional<std::vector<Rational>> numbers_of(const NamedValue& value) {
  std::vector<Rational> numbers;
  for (const std::string& fraction : value.exact) {
    Rational& number = numbers.emplace_back();
    if (number.set_str(fraction, 10) != 0 || number.get_den() == 0) return std::nullopt;
    number.canonicalize();
  }
  if (!numbers.empty()) return numbers;
  if (const auto* truth = std::get_if<bool>(&value.value))
    return std::vector{Rational(*truth ? 1 : 0)};
  if (const auto* whole = std::get_if<std::int64_t>(&value.value))
    return std::vector{Rational(*whole)};
  if (std::holds_alternative<std::string>(value.value)) return std::nullopt;
  const auto* single = std::get_if<double>(&value.value);
  for (const double number :
       single != nullptr ? std::vector{*single} : std::get<std::vector<double>>(value.value)) {
    if (!std::isfinite(number)) return std::nullopt;
    numbers.emplace_back(number);
  }
  return numbers;
}

NamedValue describe_numbers(const Variable& variable, const std::vector<Ball>& balls) {
  NamedValue described{variable.name};
  std::vector<double> nearest;
  nearest.reserve(balls.size());
  for (const Ball& ball : balls) nearest.push_back(round_nearest(ball.centre));
  const bool known = std::ranges::all_of(balls, [&](const Ball& ball) {
    return ball.radius == 0 && (!variable.picks.empty() || bits_of(ball.centre) <= most_shown_bits);
  });
  if (known && !std::ranges::all_of(balls, is_double, &Ball::centre)) {
    for (const Ball& ball : balls) described.exact.push_back(ball.centre.get_str());
  }
  if (variable.is_vector) {
    described.value = std::move(nearest);
  } else if (known && balls[0].centre.get_den() == 1 && std::abs(nearest[0]) < 0x1p53) {
    described.value = static_cast<std::int64_t>(nearest[0]);
  } else {
    described.value = nearest[0];
  }
  return described;
}

Step begin_row(const System& system, std::size_t step) {
  if (!system.period) return {};
  return {{"step", static_cast<std::int64_t>(step)},
          {"time", round_nearest(system.period->near * step)}};
}

Step describe_state(const System& system, std::size_t step, const std::vector<Ball>& state,
                    Context& context) {
  BallArithmetic arithmetic(256, false, {}, context);
  Evaluator evaluator(system, arithmetic);
  evaluator.enter(state);
  return describe_step(system, step, evaluator, 0);
}

Step describe_moment(const System& system, Step row, double share, std::span<const double> moving) {
  const Rational steps = std::get<std::int64_t>(row[0].value) + Rational(share);
  row[1].value = round_nearest(steps * system.period->near);
  const std::vector<std::size_t>& slots = system.flow.slots;
  for (const Variable& variable : system.variables) {
    if (variable.role != Variable::Role::state || variable.is_truth) continue;
    std::vector<Ball> balls;
    for (const Id id : variable.values) {
      const auto found = std::ranges::find(slots, system.expressions[id].index);
      if (found != slots.end()) balls.push_back({moving[found - slots.begin()], 1});
    }
    if (!balls.empty())
      *std::ranges::find(row, variable.name, &NamedValue::name) = describe_numbers(variable, balls);
  }
  return row;
}

std::optional<Loop> find_loop(const Replay& replayed, const std::vector<std::size_t>& slots) {
  std::map<std::vector<Rational>, std::size_t> seen;
  for (std::size_t step = 0; step < replayed.states.size(); ++step) {
    std::vector<Rational> exact;
    for (const std::size_t slot : slots) {
      const Ball& ball = replayed.states[step][slot];
      if (ball.radius == 0) exact.push_back(ball.centre);
    }
    if (exact.size() < slots.size()) continue;
    if (const auto [entry, is_new] = seen.try_emplace(std::move(exact), step); !is_new)
      return Loop{entry->second, step};
  }
  return std::nullopt;
}

Replay replay(const System& system, const Property& property, const Run& run, Context& context) {
  // A step loses a few bits, so a short run needs few. Only a tie needs the last of these.
  const std::size_t enough = std::min<std::size_t>(256 + 8 * run.steps.size(), 4096);
  for (const std::size_t bits : {enough, std::size_t{8192}, std::size_t{1} << 17}) {
    try {
      return replay_with(bits, system, property, run, context);
    } catch (const Undecidable&) {
      context.count("undecidable replays");
    }
  }
  return {.ending = Replay::Ending::undecidable};
}

}  // namespace provenn::systems
