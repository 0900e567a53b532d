#pragma once

#include <cstdint>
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

  /// If `check` is not null, gives the replay the ending that the check calls for, and returns
  /// true.
  bool is_stopped_by(const Check* check);
};

/// Runs the system as it was read, rigorously, until the property is decided.
Replay replay(const System& system, const Property& property, const Run& run, Context& context);

/// The values of the first `variables` variables at the evaluator's step.
Step describe_step(const System& system, Evaluator<BallArithmetic>& evaluator,
                   std::size_t variables);
/// The values of the `state` variables.
Step describe_state(const System& system, const std::vector<Ball>& state, Context& context);

/// The numbers of a value, exactly, with 0 and 1 for truth values. Nothing for text, or if one is
/// not finite.
std::optional<std::vector<Rational>> numbers_of(const NamedValue& value);

}  // namespace provenn::systems
