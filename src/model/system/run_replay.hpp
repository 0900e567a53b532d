#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "model/system/ball.hpp"
#include "model/system/evaluator.hpp"
#include "model/system/system.hpp"
#include "provenn/result.hpp"

namespace provenn::systems {

/// What a run comes to, over the reals.
struct Replay {
  enum class Ending : std::uint8_t {
    unfinished,  ///< Its picks ran out.
    satisfied,
    broken,
    blocked,  ///< Its picks break an `assume` or `start` line.
    fault,
    undecidable,  ///< It comes closer to a tie than any precision here can tell.
  };

  Ending ending = Ending::unfinished;
  /// Up to the step at which it ended. A blocked step is left out, and one with a fault has the
  /// values from before the fault.
  std::vector<Step> trace{};
  std::string fault{};
  /// If it is unfinished: the state after its last step.
  std::vector<Ball> state{};
  /// For an unbounded `eventually`: the state at each step of the trace.
  std::vector<std::vector<Ball>> states{};
  /// If it is undecidable for a cause that no set with this run in it can overcome: that cause.
  std::string obstacle{};
  double work = 0;  ///< What an integrator has spent on it.

  /// If `check` is not null, gives the replay the ending that the check calls for, and returns
  /// true.
  bool is_stopped_by(const Check* check);
};

/// Runs the system as it was read, rigorously, until the property is decided. The run must need no
/// integrator.
Replay replay(const System& system, const Property& property, const Run& run, Context& context);

/// Two steps of a run that have the same state.
struct Loop {
  std::size_t first = 0;
  std::size_t again = 0;
};

/// For an unbounded `eventually`: where a replay first repeats its values of these slots, before it
/// has met the goal. Only exact values can be known to repeat.
std::optional<Loop> find_loop(const Replay& replayed, const std::vector<std::size_t>& slots);

NamedValue describe_numbers(const Variable& variable, const std::vector<Ball>& balls);
/// What the row of a step begins with: `step` and `time`, if the system has a period.
Step begin_row(const System& system, std::size_t step);

/// The values of the states and of the first `variables` variables, at the evaluator's step.
template <typename Arithmetic, typename ToBall = std::identity>
Step describe_step(const System& system, std::size_t step, Evaluator<Arithmetic>& evaluator,
                   std::size_t variables, const ToBall& to_ball = {}) {
  Step row = begin_row(system, step);
  for (std::size_t i = 0; i < system.variables.size(); ++i) {
    const Variable& variable = system.variables[i];
    if (i >= variables && variable.role != Variable::Role::state) continue;
    if (variable.is_truth) {
      row.push_back({variable.name, evaluator.truth(variable.values[0])});
      continue;
    }
    std::vector<Ball> balls;
    for (const Id id : variable.values) balls.push_back(to_ball(evaluator.number(id)));
    row.push_back(describe_numbers(variable, balls));
  }
  return row;
}

/// The values of the `state` variables.
Step describe_state(const System& system, std::size_t step, const std::vector<Ball>& state,
                    Context& context);
/// The row of a step, once a share of the period has passed and the moving slots have these values.
Step describe_moment(const System& system, Step row, double share, std::span<const double> moving);

/// The numbers of a value, exactly, with 0 and 1 for truth values. Nothing for text, or if one is
/// not finite.
std::optional<std::vector<Rational>> numbers_of(const NamedValue& value);

}  // namespace provenn::systems
