#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "systems/domains/zonotope.hpp"

namespace provenn::systems {

/// The points of a zonotope whose symbols lie in one box, and whose coordinates lie in another.
struct Slice {
  const Zonotope* set = nullptr;
  std::span<const Interval> symbols{};
  std::span<const Interval> box{};
};

/// Encloses some slices in one parallelotope, whose symbols are its sides.
///
/// The first side is the coordinate along which the slices spread most. Each further side is what
/// least squares leaves of another coordinate, given those before it, so a thin and slanted set
/// gets a thin parallelotope. A side stays upright unless that slant leaves less than `slant_share`
/// of its width, since a slanted side gives up the coordinate's own bounds.
Zonotope wrap(std::span<const Slice> slices, double slant_share);

/// What `wrap` costs, in the unit of base/budget.hpp.
std::size_t work_to_wrap(std::span<const Slice> slices);

/// The set in other coordinates: a row for each row of the basis.
Zonotope in_basis(const Zonotope& set, const Basis& basis);

/// Encloses the points of a box whose image in the basis lies in `image`. The basis may leave
/// coordinates out, and its columns need be only near the inverse of its rows.
Zonotope from_basis(const Zonotope& image, const Basis& basis, std::span<const Interval> box);

}  // namespace provenn::systems
