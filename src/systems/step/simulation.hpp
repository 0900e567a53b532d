#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/system/run_replay.hpp"
#include "systems/method.hpp"

// Runs for people to look at. They are exact while the numbers are short, and then have 256 bits.
// Differential equations are solved in doubles, to about ten digits, with no proof.
namespace provenn::systems {

/// Follows some expressions through the steps of a run, to the few digits that a picture needs.
/// Those that read `Op::moving` follow the solution, and all others are held.
struct Tracing {
  struct Sight {
    std::size_t step = 0;
    double share = 0;              ///< Of the period.
    std::vector<double> values{};  ///< True is 1 and false is 0.
  };

  Ids watched{};
  /// Each step is seen at its beginning, and at the end of each of so many equal parts.
  std::size_t parts = 1;
  /// What may still be spent on differential equations. The run ends early without any.
  double work = 0;
  std::vector<Sight> sights{};
};

/// Has steps 0 to `last`, unless it is blocked by a dead end, or has a fault.
Replay random_run(const System& system, std::size_t last, std::uint64_t seed, Context& context,
                  Tracing* tracing = nullptr);

/// The run with the start state and the choices of a stored one. A choice that the last step lacks
/// is drawn at random. Throws `InputError`, naming `source`, if the system has no such run, and
/// warns if another stored value differs from the run's. A tracing ends at the last stored row.
Replay rerun(const System& system, const std::vector<Step>& stored, const std::string& source,
             Context& context, Tracing* tracing = nullptr);

/// Does the same, and shows the observer each call of a network, also one in the property.
void observe_rerun(const Task& task, const std::vector<Step>& stored,
                   const Evaluator<BallArithmetic>::CallObserver& observer);

}  // namespace provenn::systems
