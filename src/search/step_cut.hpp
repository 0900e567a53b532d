#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "bounds/skeleton.hpp"

namespace provenn {

/// One side of a step unit's jump.
struct StepCut {
  std::uint32_t unit = 0;
  Interval bounds;
};

/// Tells input splitting when to split a step instead. Along a jump, a smooth unit that reads the
/// step stays wide however small the box gets, as in the product of a ReLU's slope and a velocity.
/// An LP cannot mend that either. A copy goes down each branch.
class StepCutter {
 public:
  /// Is called once for each box on the way down. `coefficients` are those of its weakest bound.
  /// Gives the two sides of the costliest step, once a round of halvings has settled no step.
  std::optional<std::array<StepCut, 2>> choose(const Skeleton& skeleton,
                                               std::span<const double> coefficients);

 private:
  std::uint32_t open_steps_ = 0;
  std::uint32_t idle_halvings_ = 0;
};

}  // namespace provenn
