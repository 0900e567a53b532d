#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "model/system/evaluator.hpp"
#include "systems/step/set_arithmetic.hpp"

namespace provenn::systems {

/// Where the runs from a set of states are after one stage.
struct Successors {
  /// These cover every run that is still pending, with a set for each way through the stage. They
  /// share the symbols that arose before they parted, and are not tidy.
  std::vector<AbstractState> onward{};
  /// Some run may break the property, or reach a fault.
  bool may_fail = false;
  /// For each pick, how far half its range moves each coordinate on the first way. It is a guess,
  /// and empty for a pick that is whole, has one value, or does not matter.
  std::vector<Vector> effects{};
  Vector gap_blame{};  ///< See `AffineArithmetic::gap_blame`.
};

/// Executes a system on sets of states, a stage at a time. Unlike `Stepper` it keeps no record of
/// how a set came about, so it is many times as fast, and can prove but never refute.
class SetStepper {
 public:
  /// The sets have a coordinate for each of the slots, which must include all that matter.
  SetStepper(const Task& task, std::vector<std::size_t> slots);
  SetStepper(const SetStepper&) = delete;
  SetStepper& operator=(const SetStepper&) = delete;
  ~SetStepper() = default;

  /// Each real pick lies in its share of the way through its range, or anywhere if there are no
  /// shares.
  Successors start(std::span<const Interval> shares = {}, Monomials monomials = {});
  /// `step` only says where the property's window is. Both throw `TooManyCases`.
  Successors step(const AbstractState& state, std::size_t step,
                  std::span<const Interval> shares = {});

  /// From now on, networks are called in this many pieces; see `hybridise`.
  void set_pieces(std::size_t pieces) { arithmetic_.call_pieces = pieces; }
  ValidatedFlow& flow() { return arithmetic_.flow(); }
  std::size_t choices() const { return task_.system.step.picks.size(); }
  double work() const { return arithmetic_.work(); }

 private:
  Successors explore(const AbstractState& state, std::optional<std::size_t> step,
                     std::span<const Interval> shares);
  bool passes(const Checks& checks, Successors& found);
  bool stays_pending(std::size_t step, Successors& found);
  void go_onward(const Stage& stage, Successors& found);

  Task task_;
  std::vector<std::size_t> slots_;
  SetArithmetic arithmetic_;
  Evaluator<SetArithmetic> evaluator_;
};

}  // namespace provenn::systems
