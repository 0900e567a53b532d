#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/lagrangian.hpp"
#include "bounds/skeleton.hpp"

namespace provenn {

/// Is told of one unit's bounds, on some thread of a team. They are those of an objective of the
/// check, and of the next one, which is its negation.
using CheckedBounds = std::function<void(std::size_t unit, Interval bounds, const Lagrangian& check,
                                         std::size_t objective, std::size_t member)>;

/// Bounds the arguments of some units, given in rising order, with slopes that are each bound's
/// own: an `Ascent` proposes them, and `Lagrangian` checks them. The bounds hold at the points
/// where all the `assumed` atoms do.
Box optimise_bounds(const Skeleton& skeleton, std::span<const std::size_t> units,
                    std::span<const std::uint32_t> assumed, std::size_t steps, std::size_t threads,
                    Context& context, const CheckedBounds& on_checked = {});

}  // namespace provenn
