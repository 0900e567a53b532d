#pragma once

#include <cstddef>
#include <optional>

#include "search/problem.hpp"

namespace provenn {

struct Tightening {
  std::size_t steps = 0;
  /// Bound the units only where the atoms that must hold do (Kotha et al. 2023). The closer the
  /// goal is to being refuted, the smaller that set is.
  bool assumes_goal = false;
};

/// The case with every unit's bounds optimised, each by slopes of its own, from the first layer to
/// the last. Nothing if bounds cross, which refutes the case. Adds to `work`.
std::optional<Case> tighten(const Problem& problem, const Case& start, Tightening how,
                            std::size_t threads, double& work);

}  // namespace provenn
