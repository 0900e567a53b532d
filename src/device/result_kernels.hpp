#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "device/ascent_kernels.hpp"

// The kernels that end an ascent. They put what the processor needs of each lane side by side, so
// that the table itself never leaves the device.
namespace provenn::device {

/// The best estimate of each lane, then its π for each atom, and then its β for each split.
struct ReportMultipliers : AscentState {
  Index width;
  float* report;

  Extent extent(Index lanes) const { return {width, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index place, Index lane) const {
    const auto best_of = [&](const Variables& variables, Index row) {
      return table((table(is_best, lane) != 0 ? variables.value : variables.best) + row, lane);
    };
    float number = 0;
    if (place == 0) {
      number = table(best_estimate, lane);
    } else if (place <= atoms) {
      number = best_of(pis, place - 1);
    } else if (const Index k = place - 1 - atoms; k < starts[lane].all_splits()) {
      const LaneSplit& split = splits[starts[lane].split_at(k)];
      if (last_split(table, split.constraint.unit, lane) == &split)
        number = best_of(betas, split.constraint.unit);
    }
    report[std::size_t{lane} * width + place] = number;
  }
};

/// Each lane's μ and α for each unit.
struct ReportUnits : AscentState {
  float* all_multipliers;
  std::uint8_t* all_alphas;  ///< In 255ths.

  Extent extent(Index lanes) const { return {lanes, units}; }
  PROVENN_PORTABLE void operator()(Table table, Index lane, Index unit) const {
    const std::size_t at = std::size_t{lane} * units + unit;
    all_multipliers[at] = table(multipliers + unit, lane);
    all_alphas[at] = static_cast<std::uint8_t>(table(alphas.value + unit, lane) * 255);
  }
};

/// The coefficient of each input in the first lane.
struct ReportCorner : AscentState {
  float* report;

  Extent extent(Index /*lanes*/) const { return {1, inputs}; }
  PROVENN_PORTABLE void operator()(Table table, Index /*row*/, Index input) const {
    report[input] = table(coefficients + input, 0);
  }
};

/// Overwrites each unit's argument with its cost, or with minus infinity if it cannot be split.
struct MeasureCosts : AscentState {
  Extent extent(Index lanes) const { return {units, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index unit, Index lane) const {
    const UnitFacts& own = facts[unit];
    UnitRange<float> range{own.function == Elementwise::relu, own.lower, own.upper,
                           own.upper - own.lower};
    if (const LaneSplit* split = last_split(table, unit, lane)) {
      range.lower = split->constraint.lower;
      range.upper = split->constraint.upper;
    }
    const float cost =
        range.cost(table(coefficients + inputs + unit, lane), table(mean_arguments + unit, lane),
                   table(mean_outputs + unit, lane),
                   [&](float z) { return tangent_of(own.function, z).value; });
    table(arguments + unit, lane) = range.can_split() ? cost : -HUGE_VALF;
  }
};

/// The units of one lane that cost most, in falling order. Places that are left over have no unit.
struct Costliest {
  static constexpr Index most = 8;

  SplitCandidate candidates[most];
  float total;  ///< Of all units.
};

struct ReportCostliest : AscentState {
  Costliest* report;

  Extent extent(Index lanes) const { return {1, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index /*row*/, Index lane) const {
    struct Ranked {
      float cost = -HUGE_VALF;
      Index unit = none;
    } best[Costliest::most];
    float total = 0;
    for (Index first = 0; first < units; first += chunk) {
      float costs[chunk];  // Loading a chunk at once hides the memory's delay.
      for (Index i = 0; i < chunk; ++i)
        costs[i] = first + i < units ? table(arguments + first + i, lane) : -HUGE_VALF;
      for (Index i = 0; i < chunk; ++i) {
        Ranked next{costs[i], first + i};
        if (next.cost > -HUGE_VALF) total += next.cost;
        if (next.cost <= best[Costliest::most - 1].cost) continue;
        for (Ranked& place : best) {
          const Ranked before = place;
          if (next.cost <= before.cost) continue;
          place = next;
          next = before;
        }
      }
    }
    report[lane].total = total;
    for (Index k = 0; k < Costliest::most; ++k) {
      const Index unit = best[k].unit;
      report[lane].candidates[k] =
          unit == none ? SplitCandidate{none, 0, 0}
                       : SplitCandidate{unit, table(coefficients + inputs + unit, lane),
                                        table(multipliers + unit, lane)};
    }
  }
};

}  // namespace provenn::device
