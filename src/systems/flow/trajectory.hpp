#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "base/context.hpp"
#include "systems/step/margins.hpp"

namespace provenn::systems {

/// One solution through a step in floating point, on a tape, by the Runge-Kutta pair of Dormand and
/// Prince (1980). It is a guess, which only `ValidatedFlow` can confirm.
class Trajectory final : public Integrator<Tape::Number> {
 public:
  using Number = Tape::Number;
  using Numbers = std::vector<Number>;

  struct Accuracy {
    double tolerance = 0;  ///< The relative error of a stride.
    /// In a step, so that no pulse is stepped over: for a smooth right side, and for any other.
    double least_strides = 1;
    double least_switching_strides = 1;
    std::size_t most_strides = 0;  ///< In a step. With more, the solution is lost.
  };

  Trajectory(const System& system, Tape& tape, Accuracy accuracy, Context& context);

  void depart(const Numbers& inputs) override;
  std::size_t watch(const Watch& watch, const Numbers& held) override;
  Numbers arrive() override { return at(1); }

  /// The moving slots at a share of the period. They are not numbers if the solution is lost
  /// before.
  Numbers at(double share);
  /// How near the last event of a watch came to happening, when it was last asked.
  Number margin(std::size_t watch) const { return watchers_[watch].margin; }

 private:
  struct Knot {
    double share = 0;
    Numbers moving{};
    Numbers rates{};
  };
  struct Watcher {
    Watcher(const Fragment& events, Tape& tape)
        : evaluator(events, tape), margins(events.expressions, evaluator, tape) {}

    Evaluator<Tape> evaluator;
    Margins margins;
    Number margin;
  };

  Numbers rates_at(Numbers moving);
  Knot stride(const Knot& from, double share, double& error);
  bool extend_to(double share);
  std::size_t knot_before(double share) const;
  Numbers interpolate(double share) const;
  std::vector<double> samples_in(Interval shares) const;

  const System& system_;
  Tape& tape_;
  Accuracy accuracy_;
  Context& context_;
  double period_;
  bool can_jump_;
  double longest_;
  Evaluator<Tape> rates_;
  std::deque<Watcher> watchers_;
  Numbers held_;
  std::vector<Knot> knots_;
  double next_length_ = 1;
  double scale_ = 0;  // An error counts beside this, if the slot is smaller.
  std::size_t strides_ = 0;
};

}  // namespace provenn::systems
