#pragma once

#include <cstddef>
#include <vector>

#include "base/context.hpp"
#include "exact/interval.hpp"
#include "model/system/system.hpp"

namespace provenn::systems {

/// Ranges for some expressions, with a row for each piece of time.
struct Envelope {
  using Rows = std::vector<std::vector<Interval>>;

  Rows beginnings{};  ///< Of each step from 0.
  /// Through each slice of each of those steps. An expression that reads `Op::moving` follows the
  /// solutions, and has no bounds in a step in which they are lost. All others are held.
  Rows slices{};
};

/// Encloses the expressions' values on every run, whatever becomes of any property. True is 1 and
/// false is 0. It ends before `last_step` if no run goes on, if the bounds grow useless, if about
/// `work` multiplications are spent, or if the context stops it. Each step is cut into
/// `slices` equal parts of time, if any are asked for.
Envelope enclose_runs(const System& system, const Ids& watched, std::size_t last_step,
                      std::size_t slices, double work, Context& context);

}  // namespace provenn::systems
