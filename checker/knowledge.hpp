#pragma once

#include <memory>
#include <vector>

#include "circuit.hpp"
#include "logic.hpp"
#include "rounded_pass.hpp"

namespace provenn::checker {

/// What holds of every counterexample in one branch of a proof.
struct Knowledge {
  std::vector<Interval> box;
  std::shared_ptr<const std::vector<ExactRange>> limits;  ///< Of the inputs too.
  std::vector<NeuronBounds> neurons;
  std::shared_ptr<const Ranges> ranges;  ///< None until a step has given them.
  Logic::Closed closed;
  bool contradictory = false;

  /// The branch has no counterexample, so every statement about them is true.
  bool is_absurd() const { return contradictory || closed[0]; }

  void narrow(Interval& range, Interval bounds) {
    range = intersect(range, bounds);
    contradictory |= range.empty() || range.lower == infinity || range.upper == -infinity;
  }
};

}  // namespace provenn::checker
