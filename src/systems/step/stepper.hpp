#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "model/formula.hpp"
#include "model/graph.hpp"
#include "systems/domains/abstract_state.hpp"
#include "systems/method.hpp"

namespace provenn::systems {

/// One way through a stage: one outcome of each `if`, index, argmax and finite choice that matters.
struct Transition {
  enum class End : std::uint8_t {
    onward,     ///< The property is still pending.
    satisfied,  ///< Made only with `StepperOptions::endings`.
    broken,
    fault,
  };

  End end = End::onward;
  /// Its inputs are the coordinates of the state, of which the start has none, and then the real
  /// choices. It does not read the fixed coordinates.
  std::shared_ptr<const Graph> graph{};
  /// Bounds on the choices' inputs. One lacks an end only if the abstract state has no bounds
  /// either.
  Formula choices{};
  /// Where a run goes this way, and ends so: the branches, `assume` lines and goal, and what
  /// breaks the property or makes the fault.
  Formula guard{};
  /// The `keep` of the property, on the way onward. `after` covers only runs that meet it, but the
  /// guard leaves it out: a run that does not has already taken a broken transition.
  Formula kept{};
  /// For each pick of the stage, its value, if it matters.
  std::vector<std::optional<Value>> picks{};

  /// On the way onward: each coordinate of the next state, and the set of those states.
  Values next{};
  AbstractState after{};
};

/// The box that some bounds on single inputs put around the inputs of a graph from `first` on.
/// `ends` is one such atom or a conjunction of them, as `Transition::choices` is.
std::vector<Interval> box_of(const Formula& ends, const Graph& graph, std::size_t first);

/// The ranges of a transition's choices, which are the inputs of its graph after the state's.
inline std::vector<Interval> choice_box(const Transition& transition, std::size_t state_size) {
  return box_of(transition.choices, *transition.graph, state_size);
}

inline constexpr std::size_t most_ways = 200000;

/// Thrown for a stage with more ways through it than that. A method that lets it pass has given up.
class TooManyCases : public std::runtime_error {
 public:
  TooManyCases() : std::runtime_error("one step has too many cases to go through") {}
};

struct StepperOptions {
  /// The runs that satisfy the property get transitions too.
  bool endings = false;
  /// The bounds do not decide the property's own conditions: that is left to a solver.
  bool open_property = false;
  /// A choice among more whole numbers than this counts as one among reals, which adds runs.
  std::size_t most_integers = 20000;
};

/// Executes a system symbolically, a stage at a time. Every run from the abstract state takes one
/// of the transitions. That is so because each fork's cases cover all states, and a case is left
/// out only if rigorous bounds show that no state of the abstract state takes it.
class Stepper {
 public:
  explicit Stepper(const Task& task, StepperOptions options = {});

  const Task& task() const { return task_; }
  /// The slots that can matter to the property, in rising order. The rest are left out.
  const std::vector<std::size_t>& slots() const { return slots_; }

  std::vector<Transition> start();
  /// `step` only says where the property's window is: the system reads its clock from the abstract
  /// state.
  std::vector<Transition> step(const AbstractState& state, std::size_t step);

  /// A box of states at this step. It may be unbounded. Only the clock is fixed.
  AbstractState box_at(std::size_t step, std::span<const Interval> box) const;

  /// Multiplications so far, roughly.
  double work() const { return work_; }

 private:
  std::vector<Transition> explore(const AbstractState& state, std::optional<std::size_t> step);

  Task task_;
  StepperOptions options_;
  std::vector<std::size_t> slots_;
  std::vector<bool> partial_;  // For each expression, whether it has a quotient or a logarithm.
  double work_ = 0;
};

}  // namespace provenn::systems
