#pragma once

#include <span>

#include "exact/interval.hpp"

namespace provenn {

/// Shrinks a box around its points at which offset + Σ slopes · x <= 0, and returns false if there
/// is none. It leaves the box alone if a number is not finite.
bool clip(std::span<Interval> box, std::span<const double> slopes, double offset);

}  // namespace provenn
