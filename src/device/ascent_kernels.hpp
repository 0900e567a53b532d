#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "device/ascent_rules.hpp"
#include "device/elementwise.hpp"
#include "device/table.hpp"

// The kernels of α,β-CROWN, which go between the products with the network's linear maps. A sum
// over a lane's variables takes two kernels: one adds up each *chunk* of them, and one the chunks.
namespace provenn::device {

inline constexpr Index chunk = 16;
inline constexpr Index none = UINT32_MAX;

/// What is the same for a unit in all lanes.
struct UnitFacts {
  UnitLines lines;
  float centre;
  float lower;
  float upper;
  Elementwise function;
};

struct LaneSplit {
  SplitConstraint constraint;
  UnitLines lines;
};

/// What a lane starts from, as places in the lists of `AscentState`. Lanes may share those.
struct LaneStart {
  Index alphas_at = none;  ///< None for the slopes that CROWN would take.
  Index pis_at = 0;
  Index splits_at = 0;
  Index splits = 0;
  Index trial_at = none;  ///< One more split.
  Index unit = 0;
  float sign = 0;

  constexpr Index all_splits() const { return splits + (trial_at == none ? 0 : 1); }
  constexpr Index split_at(Index k) const { return k < splits ? splits_at + k : trial_at; }
};

/// Where the kernels find everything.
struct AscentState {
  /// The rows of numbers that are optimised, of the best so far, and of Adam's running means.
  struct Variables {
    Index value, best, mean, square;

    /// Moves one of them by `rule(value, means)`. A lane whose bound `is_best` keeps it first.
    template <typename Rule>
    PROVENN_PORTABLE void move(Table table, Index row, Index lane, bool is_first, bool is_best,
                               const Rule& rule) const {
      const float now = table(value + row, lane);
      AscentStep::Means means;
      if (!is_first) means = {table(mean + row, lane), table(square + row, lane)};
      table(value + row, lane) = rule(now, means);
      table(mean + row, lane) = means.gradient;
      table(square + row, lane) = means.square;
      if (is_best) table(best + row, lane) = now;
    }
    PROVENN_PORTABLE void restore(Table table, Index row, Index lane) const {
      table(value + row, lane) = table(best + row, lane);
    }
  };

  Index inputs, units, atoms;
  Index unit_chunks;  ///< No chunk has units of two stages.
  Index remainder_chunks;
  bool is_smooth;
  const UnitFacts* facts;
  const float* radii;
  const float* atom_centres;

  // The rows of the table.
  Index values, coefficients;    ///< Of the inputs, and then the units.
  Index arguments, multipliers;  ///< Of the units, and then the atoms, whose multipliers are π.
  Variables alphas, betas, pis;  ///< A unit has a β only in the lanes that have split it.
  Index split_of;                ///< For each unit, 1 + the number of its last split, or 0.
  Index beta_scales, mean_arguments, mean_outputs;
  Index sums;            ///< What each chunk of units, and then of inputs, adds to the estimate.
  Index remainder_sums;  ///< The same for the remainders of products.
  Index sizes;           ///< Σ |λ| over each chunk of units.
  Index best_estimate, is_best, typical_lambda;

  // The batch.
  const LaneStart* starts;
  const std::uint8_t* first_alphas;  ///< In 255ths.
  const float* first_pis;            ///< Negative for an atom that is not assumed.
  const LaneSplit* splits;

  /// A later split of a unit implies the earlier ones, so only the last one counts.
  PROVENN_PORTABLE const LaneSplit* last_split(Table table, Index unit, Index lane) const {
    const auto number = static_cast<Index>(table(split_of + unit, lane));
    return number == 0 ? nullptr : &splits[starts[lane].split_at(number - 1)];
  }
  PROVENN_PORTABLE const UnitLines& lines(Index unit, const LaneSplit* split) const {
    return split == nullptr ? facts[unit].lines : split->lines;
  }
};

/// Sets each α, and clears the splits.
struct LoadSlopes : AscentState {
  Extent extent(Index lanes) const { return {parts_of(units, chunk), lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index part, Index lane) const {
    const Index at = starts[lane].alphas_at;
    for (Index unit = part * chunk; unit < std::min(units, (part + 1) * chunk); ++unit) {
      table(alphas.value + unit, lane) =
          at == none ? facts[unit].lines.start : static_cast<float>(first_alphas[at + unit]) / 255;
      table(split_of + unit, lane) = 0;
    }
  }
};

/// Sets each β and π.
struct LoadConstraints : AscentState {
  Extent extent(Index lanes) const { return {1, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index /*row*/, Index lane) const {
    const LaneStart start = starts[lane];
    for (Index k = 0; k < start.all_splits(); ++k) {
      const SplitConstraint split = splits[start.split_at(k)].constraint;
      table(split_of + split.unit, lane) = static_cast<float>(k + 1);
      table(betas.value + split.unit, lane) = split.beta;
    }
    for (Index atom = 0; atom < atoms; ++atom)
      table(pis.value + atom, lane) = std::max(first_pis[start.pis_at + atom], 0.0F);
  }
};

/// Replaces the units of a stage by their lines, which turns each λ into a μ.
struct SubstituteUnits : AscentState {
  Index first, end, first_chunk;

  Extent extent(Index lanes) const { return {parts_of(end - first, chunk), lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index part, Index lane) const {
    const Index objective = starts[lane].unit;
    const float sign = starts[lane].sign;
    float sum = 0;
    float size = 0;
    for (Index unit = first + part * chunk; unit < std::min(end, first + (part + 1) * chunk);
         ++unit) {
      const float lambda = table(coefficients + inputs + unit, lane);
      const float alpha = table(alphas.value + unit, lane);
      const LaneSplit* split = last_split(table, unit, lane);
      const UnitLines& own = lines(unit, split);
      const UnitLines::Bound line =
          is_smooth ? own.substitute<true>(alpha, lambda) : own.substitute<false>(alpha, lambda);
      float mu = line.slope + (unit == objective ? sign : 0);
      if (split != nullptr) {
        SplitConstraint constraint = split->constraint;
        constraint.beta = table(betas.value + unit, lane);
        mu += constraint.beta;
        sum -= constraint.beta * constraint.end();
      }
      table(multipliers + unit, lane) = mu;
      sum += line.offset + mu * facts[unit].centre;
      size += fabsf(lambda);
    }
    table(sums + first_chunk + part, lane) = sum;
    table(sizes + first_chunk + part, lane) = size;
  }
};

/// Puts each input, or each remainder of a product, at the end of its range that is the worse for
/// the bound. It may write the values over the coefficients.
struct TakeWorstCorner {
  const float* radii;
  Index count;
  Index coefficients, values;
  Index sums;  ///< What each chunk adds to the estimate.

  Extent extent(Index lanes) const { return {parts_of(count, chunk), lanes / 4}; }
  PROVENN_PORTABLE void operator()(Table table, Index part, Index group) const {
    Four sum{};
    for (Index row = part * chunk; row < std::min(count, (part + 1) * chunk); ++row) {
      const Four slopes = table.four(coefficients + row, group);
      Four corner{};
      for (int i = 0; i < 4; ++i) {
        corner.at[i] = copysignf(radii[row], -slopes.at[i]);
        sum.at[i] += slopes.at[i] * corner.at[i];
      }
      table.four(values + row, group) = corner;
    }
    table.four(sums + part, group) = sum;
  }
};

/// Adds up each lane's estimate, and notes whether it is the best since the last first one.
struct Estimate : AscentState {
  bool is_first;

  Extent extent(Index lanes) const { return {1, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index /*row*/, Index lane) const {
    const auto total = [&](Index first, Index count) {
      float sum = 0;
      for (Index row = first; row < first + count; ++row) sum += table(row, lane);
      return sum;
    };
    float estimate = total(sums, unit_chunks + parts_of(inputs, chunk)) +
                     total(remainder_sums, remainder_chunks);
    for (Index atom = 0; atom < atoms; ++atom)
      estimate += table(pis.value + atom, lane) * atom_centres[atom];
    if (std::isnan(estimate)) estimate = -HUGE_VALF;
    const bool improves = is_first || estimate > table(best_estimate, lane);
    table(is_best, lane) = improves ? 1 : 0;
    if (improves) table(best_estimate, lane) = estimate;
    if (is_first)
      table(typical_lambda, lane) = total(sizes, unit_chunks) / static_cast<float>(units);
  }
};

/// Runs the units of a stage on their lines, and moves their α and β.
struct RunUnits : AscentState {
  Index first, end;
  AscentStep step;
  bool is_first;
  bool keeps_means;

  Extent extent(Index lanes) const { return {end - first, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index row, Index lane) const {
    const Index unit = first + row;
    const bool keeps = table(is_best, lane) != 0;
    const float lambda = table(coefficients + inputs + unit, lane);
    const float z = table(arguments + unit, lane) + facts[unit].centre;
    const LaneSplit* split = last_split(table, unit, lane);
    const UnitLines& own = lines(unit, split);
    const bool has_means = keeps_means && !is_first;
    const float mean_z = has_means ? table(mean_arguments + unit, lane) : 0;
    const float mean_output = has_means ? table(mean_outputs + unit, lane) : 0;

    UnitLines::Relaxed relaxed{};
    alphas.move(table, unit, lane, is_first, keeps, [&](float alpha, AscentStep::Means& means) {
      relaxed = is_smooth ? own.run<true>(alpha, lambda, z) : own.run<false>(alpha, lambda, z);
      return step.move_alpha(alpha, relaxed.by_alpha, means);
    });
    table(values + inputs + unit, lane) = relaxed.output;
    if (keeps_means) {
      table(mean_arguments + unit, lane) = step.average(mean_z, z);
      table(mean_outputs + unit, lane) = step.average(mean_output, relaxed.output);
    }
    if (split == nullptr) return;
    betas.move(table, unit, lane, is_first, keeps, [&](float beta, AscentStep::Means& means) {
      float& scale = table(beta_scales + unit, lane);
      if (is_first) scale = scale_of_beta(beta, lambda, table(typical_lambda, lane));
      SplitConstraint constraint = split->constraint;
      constraint.beta = beta;
      return step.move_beta(constraint, z, scale, means);
    });
  }
};

/// Moves each π towards the atoms whose sums are the largest. In a lane with no other objective, it
/// scales them to add up to one.
struct MoveAtoms : AscentState {
  AscentStep step;
  bool is_first;

  Extent extent(Index lanes) const { return {1, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index /*row*/, Index lane) const {
    const auto sum_of = [&](Index atom) {
      return table(arguments + units + atom, lane) + atom_centres[atom];
    };
    const bool keeps = table(is_best, lane) != 0;
    const float* const assumed = first_pis + starts[lane].pis_at;
    float average = 0;
    float total = 0;
    const bool is_mean = starts[lane].sign == 0;
    for (Index atom = 0; atom < atoms && is_mean; ++atom)
      average += table(pis.value + atom, lane) * sum_of(atom);
    for (Index atom = 0; atom < atoms; ++atom) {
      pis.move(table, atom, lane, is_first, keeps, [&](float pi, AscentStep::Means& means) {
        const float moved = step.move_pi(pi, sum_of(atom) - average, means);
        return assumed[atom] < 0 ? 0 : moved;
      });
      total += table(pis.value + atom, lane);
    }
    for (Index atom = 0; atom < atoms && is_mean && total > 0; ++atom)
      table(pis.value + atom, lane) /= total;
  }
};

/// Takes each lane back to the best variables that it has seen.
struct RestoreBest : AscentState {
  Extent extent(Index lanes) const { return {units + atoms, lanes}; }
  PROVENN_PORTABLE void operator()(Table table, Index row, Index lane) const {
    if (table(is_best, lane) != 0) return;
    if (row >= units) return pis.restore(table, row - units, lane);
    alphas.restore(table, row, lane);
    if (table(split_of + row, lane) != 0) betas.restore(table, row, lane);
  }
};

}  // namespace provenn::device
