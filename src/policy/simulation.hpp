#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/jani/transitions.hpp"
#include "policy/network/chooser.hpp"
#include "policy/states/state_set.hpp"
#include "provenn/option_table.hpp"
#include "provenn/result.hpp"

namespace provenn::policy {

struct SimulatedRun {
  std::vector<Step> trace{};
  std::string ending{};  ///< As in `Simulation`.
};

/// Takes a task's steps one at a time. Both kinds of run throw `ModellingError` in a state that has
/// one among its possible steps.
class Simulator {
 public:
  /// A run that can go no further in a `goal` state, or is cut off there, has ended in the goal.
  Simulator(const SafetyTask& task, Expression goal, Context& context);

  /// A random start state that has the given values. If there is none, any start state gets them.
  State draw_start(const Assignments& values, Random& random);
  /// Each edge that may fire is equally likely, and its outcomes go by their probabilities.
  SimulatedRun random_run(State start, std::size_t last_step, Random& random);
  /// The run with the stored states and actions. Throws `InputError` if there is none such.
  SimulatedRun rerun(const std::vector<Step>& stored, const std::string& name);

 private:
  struct Move {
    std::optional<std::size_t> action{};
    State next{};
  };

  template <typename Pick>
  SimulatedRun run_from(State start, std::size_t last_step, const Pick& pick);
  std::optional<State> draw_from(std::vector<StateSet> sets, Random& random);
  Move draw_move(const std::vector<jani::Transition>& firing, Random& random);

  SafetyTask task_;  // Any state may start a run of it.
  std::vector<StateSet> starts_;
  Expression goal_;
  Context& context_;
  Chooser chooser_;
};

}  // namespace provenn::policy
