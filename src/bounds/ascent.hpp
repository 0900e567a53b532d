#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/relaxed_network.hpp"
#include "model/staircases.hpp"

namespace provenn {

/// Narrower bounds on one unit's argument, with the lines for those.
struct Split {
  SplitConstraint constraint;
  Interval bounds;
  UnitLines lines;
};

/// Raises lower bounds by gradient ascent on slopes α, on multipliers β of split neurons
/// (α,β-CROWN: Xu et al. 2021, Wang et al. 2021) and on multipliers π of atoms that are assumed to
/// hold. Each lane is a problem of its own. A step is a back-substitution, and a run of the relaxed
/// network from the worst corner of the box, which gives all the gradients.
///
/// It works in float32 and only guesses. `AlphaBetaCrown` does so on the processor and
/// `DeviceAscent` on a GPU, and an `Optimiser` chooses between them and checks what they propose.
class Ascent {
 public:
  /// One problem, and the multipliers that it starts from.
  struct Lane {
    /// In 255ths, for each unit. Without them, the slopes start as CROWN's.
    std::span<const std::uint8_t> alphas{};
    /// For each of the ascent's atoms its π, or a negative number if it is not assumed.
    std::span<const float> pis{};
    std::span<const Split> splits{};
    const Split* trial = nullptr;  ///< One more split, after those.
    /// The lane bounds sign · this unit's argument, where its atoms hold. With no sign it bounds a
    /// mean of its atoms, so that π sums to one.
    std::uint32_t unit = 0;
    float sign = 0;
  };

  /// What may be asked after a run. Each includes those before it.
  enum class Wanted : std::uint8_t {
    estimates,  ///< With `beta` and `pi`.
    proposals,  ///< With `read_alphas`.
    branches,   ///< `choose_candidates` and `input_coefficient`.
  };
  struct Schedule {
    std::size_t steps = 0;
    float rate = 0;  ///< How far α moves in the first step.
    Wanted wanted = Wanted::proposals;
    /// The ascent may end early once every lane has passed this.
    float enough = std::numeric_limits<float>::infinity();
  };

  virtual ~Ascent() = default;

  /// The most lanes of one run.
  virtual std::size_t capacity() const = 0;
  /// Leaves each lane with the best multipliers that it has seen, and returns the work that took.
  virtual double run(std::span<const Lane> lanes, const Schedule& schedule, Context& context) = 0;

  virtual float estimate(std::size_t lane) const = 0;
  virtual float beta(std::size_t lane, std::size_t split) const = 0;
  virtual float pi(std::size_t lane, std::size_t atom) const = 0;
  virtual void read_alphas(std::size_t lane, std::span<std::uint8_t> alphas) const = 0;
  /// The lane's μ for each unit.
  virtual RelaxedNetwork::Multipliers multipliers(std::size_t lane) const = 0;

  /// Lists up to `count` units that can be split within `bounds`, those that cost the lane's bound
  /// most first. Returns the cost of all.
  virtual double choose_candidates(std::size_t lane, std::span<const Interval> bounds,
                                   std::size_t count, std::vector<SplitCandidate>& candidates) = 0;
  /// In the first lane.
  virtual float input_coefficient(Variable input) const = 0;
};

/// A staircase can be split as long as it has a jump, however narrow its bounds are.
inline UnitRange<double> range_within(const Unit& unit, Interval bounds) {
  if (is_staircase(unit.function)) {
    const bool has_jump = cut_at_jump(*unit.function, bounds, bounds.middle()).has_value();
    return {false, bounds.lower, bounds.upper, has_jump ? 0 : infinity};
  }
  return {unit.function == nullptr, bounds.lower, bounds.upper, unit.bounds.width()};
}

}  // namespace provenn
