#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "bounds/goal.hpp"
#include "systems/polytope/reach_polytope.hpp"

namespace provenn::systems::polytopes {

/// The transitions of each step from any state at all, for steps that have only one way onward.
class UnbranchedSteps {
 public:
  struct Step {
    std::optional<Transition> onward{};
    std::vector<Transition> failures{};
  };

  explicit UnbranchedSteps(Stepper& stepper) : stepper_(stepper) {}

  const Parameters& parameters() const { return stepper_.task().context.parameters(); }

  /// Nothing if the step branches, or its choices have no bounds of their own.
  const Step* at(std::size_t step);

 private:
  Stepper& stepper_;
  std::map<std::size_t, std::optional<Step>> steps_;
};

/// Judges all the runs from a set by back-substitution through the steps that are left, as Zhang et
/// al. (2020) do. The set is enclosed in a parallelotope, the remaining steps are one graph on that
/// box and their choices, and the set is safe if bounds refute the formula that says that a run
/// fails.
class LookAhead {
 public:
  enum class Outlook : std::uint8_t {
    safe,    ///< It is proved that no run fails.
    doomed,  ///< Every run seems to fail.
    unsure,
  };

  enum class Strength : std::uint8_t {
    plain,      ///< One pass of CROWN.
    optimised,  ///< Then again whenever the failure narrows the choices, and with optimised slopes.
  };

  LookAhead(const Task& task, UnbranchedSteps& future, Strength strength)
      : task_(task), future_(future), strength_(strength) {}

  Outlook judge(const ReachPolytope& set);
  /// A part of the box that holds every state from which a run may fail, at this step or later, or
  /// nothing if there is none. It uses intervals, which keep the bounds of a coordinate such as a
  /// sum, where a frame loses them.
  std::optional<Box> shave(std::size_t step, Box states);
  double work() const { return work_; }

 private:
  // The steps from one on. The state is axes · y + rest, and the inputs are y, the rest, and then
  // the choices.
  struct Remainder {
    Graph graph;
    std::size_t weights = 0;             // Of its linear nodes.
    std::shared_ptr<Coefficients> axes;  // Overwritten for each set.
    Box choices;
    Goal failure;
  };

  bool prepare(std::size_t step, std::size_t dimension);
  bool is_safe_by_intervals(const Box& states);
  bool is_affordable(std::size_t first, std::size_t dimension);
  std::optional<Remainder> unroll(std::size_t first, std::size_t dimension);
  Outlook judge_box(const Remainder& remainder, Box box, const std::vector<std::size_t>& free);

  Task task_;
  UnbranchedSteps& future_;
  Strength strength_;
  std::optional<std::size_t> unrolled_from_;
  std::optional<Remainder> remainder_;
  double work_ = 0;
};

}  // namespace provenn::systems::polytopes
