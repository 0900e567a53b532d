#pragma once

#include <vector>

#include "exact/interval.hpp"

namespace provenn::systems {

/// The points x at which normal · x lies in a range. Each double stands for itself, exactly. A
/// half-space has one infinite end.
struct Slab {
  std::vector<double> normal{};  ///< Coordinates that are missing at the end are 0.
  Interval range{};
};

}  // namespace provenn::systems
