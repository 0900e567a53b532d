#pragma once

#include <memory>

#include "bounds/skeleton.hpp"
#include "search/problem.hpp"

namespace provenn {

/// Branch and bound that halves the input box. Each node narrows its parent's skeleton, refutes
/// what it can of the goal, clips the box to the rest, and splits the input most to blame for the
/// gap. Where rounding is all that keeps a node open, rational arithmetic decides it.
///
/// The search dives depth first from the most promising open node, and can be paused.
class InputSplit {
 public:
  /// `share` is how much of the whole query this search stands for, in reports of progress.
  InputSplit(const Problem& problem, const std::shared_ptr<const Skeleton>& root,
             const Goal::Open& open, double share);
  ~InputSplit();
  InputSplit(const InputSplit&) = delete;
  InputSplit& operator=(const InputSplit&) = delete;

  /// Searches on for about `work` multiplications. Returns true if nothing is left to do.
  bool run(double work, std::size_t threads);
  /// The share of its own box that is proved safe.
  double proved() const;

 private:
  struct State;
  class Diver;
  std::unique_ptr<State> state_;
};

}  // namespace provenn
