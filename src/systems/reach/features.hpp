#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "systems/domains/abstract_state.hpp"
#include "systems/method.hpp"

namespace provenn::systems {

/// The directions in which it matters where a state is, learnt from sampled runs by slow feature
/// analysis (Wiskott and Sejnowski 2002). They are guesses.
///
/// Each feature is a linear function of the state, and the slowest changes least in a step. What a
/// loop keeps for long is in its slow features, and what its actions kick about is in the fast
/// ones. So a box with these sides loses little where it has to fill a gap between two branches.
class Features {
 public:
  struct Frame {
    Basis basis{};
    Vector centre{};  ///< The features of the mean state at the runs' ends.
  };

  Features(const Task& task, const std::vector<std::size_t>& slots);

  /// The features of the coordinates that a pattern leaves free. Runs spread about 1 along one
  /// that explains as much as a coordinate does. Threads may call it at once.
  const Frame& of(const AbstractState::Pattern& pattern);
  /// What the sampled runs cost.
  double work() const { return work_; }

 private:
  std::vector<Vector> spread_;  // The covariance of the runs' states at one step.
  std::vector<Vector> change_;  // That of their change in a step.
  Vector last_mean_;
  std::map<std::vector<bool>, Frame> frames_;
  std::mutex mutex_;
  double work_ = 0;
};

/// The most that any feature changes along a vector.
double length_in(const Basis& features, std::span<const double> vector);

}  // namespace provenn::systems
