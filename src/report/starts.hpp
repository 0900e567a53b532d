#pragma once

#include <string>
#include <vector>

#include "exact/interval.hpp"
#include "provenn/result.hpp"

namespace provenn {

/// Throws `InputError` unless every region has a range for each name.
void require_boxes(const ProvedStarts& starts);

/// The box that the regions tile. There must be one region at least.
std::vector<Interval> start_box(const ProvedStarts& starts);

/// Joins regions that both hold or are both open, where their union is a box. An open union has
/// the lesser of the two counts of safe steps.
std::vector<StartRegion> join_neighbours(std::vector<StartRegion> regions);

/// A few lines: how much of the start box is proved, how long the rest is safe, and the largest
/// regions of each kind. Every figure is rounded so that it claims no more than the regions do.
std::string starts_summary(const ProvedStarts& starts);

}  // namespace provenn
