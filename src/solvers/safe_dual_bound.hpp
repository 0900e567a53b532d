#pragma once

#include <span>

#include "exact/interval.hpp"

namespace provenn {

/// A constraint `coefficients · x ∈ range` of an LP, with the multiplier that a solver proposes for
/// it. A positive multiplier uses the range's upper end, as in `DualSimplex::multiplier`.
struct DualRow {
  double multiplier = 0;
  std::span<const double> coefficients;  ///< Those missing at the end are 0.
  Interval range;
};

/// A rigorous upper bound on `objective · x` over the points of the box that meet every row, or
/// infinity. Coefficients missing at the objective's end are 0, so with an empty objective a
/// negative result proves that there is no such point.
///
/// This is weak duality, worked out with its rounding error (Neumaier and Shcherbina 2004). For any
/// multipliers y, objective · x = Σ y · (row · x) + (objective - Σ y · row) · x. The rows' ranges
/// bound the first sum, and the box bounds the second. Nothing is assumed of y, so a solver's
/// errors can only loosen the bound. A row whose multiplier is not finite, or uses an infinite end,
/// is left out. The result is infinite unless the box is finite.
double safe_dual_bound(std::span<const double> objective, std::span<const Interval> box,
                       std::span<const DualRow> rows);

}  // namespace provenn
