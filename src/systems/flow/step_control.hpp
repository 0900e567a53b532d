#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "systems/flow/series.hpp"

namespace provenn::systems {

/// Segments begin and end at multiples of this share of the period, so their lengths are exact.
inline constexpr double finest_share = 0x1p-44;

/// What intervals prove of all the solutions through one *segment* of a step.
///
/// Time is scaled to run from 0 to 1 over the segment. A moving slot is then its Taylor polynomial
/// below the degree `order`, plus a number in `remainder` times the time to that power.
struct Segment {
  struct Slot {
    Interval tube{};  ///< It stays in this range,
    Interval end{};   ///< and ends in this one.
    std::size_t order = 1;
    Interval remainder{};
  };

  double share = 0;  ///< Of the period.
  Interval duration{};
  std::vector<Slot> slots{};
  /// The remainder is wider than was wanted, since the right side may switch or is nearly singular.
  bool is_rough = false;
  bool is_near_switch = false;  ///< The right side may switch in it, or in a longer one.
};

/// Chooses the length and the order of each segment, and bounds its remainder (Moore 1966; Lohner
/// 1987). The remainder is kept small beside the width that the set already has, so wide sets take
/// long segments of low order, and a single run is followed to some twelve digits.
class StepControl {
 public:
  StepControl(const System& system, Context& context);
  StepControl(const StepControl&) = delete;
  StepControl& operator=(const StepControl&) = delete;
  ~StepControl() = default;

  /// Begins a step.
  void restart();
  /// The next segment from a box of the moving slots and the held values, which lasts for at most
  /// this share. There is none if even the shortest cannot be enclosed.
  const Segment* plan(std::span<const Interval> start, double most);
  /// The cases that the right side keeps to through that segment.
  const Branches& branches() const { return series_.branches; }
  double work() const { return algebra_.work; }

 private:
  bool find_tube();
  void confine_tube();
  void confine_ends();
  double rate_beyond(std::size_t slot, int side, double level);
  double expand();
  double tolerance(std::size_t slot) const;
  double shortest_rough_share() const;

  const System& system_;
  Context& context_;
  IntervalAlgebra algebra_;
  Series<IntervalAlgebra> series_;
  std::size_t size_;
  std::vector<bool> feeds_back_;  // For each slot, whether its rate reads it.

  std::span<const Interval> start_;
  std::vector<Interval> start_rates_;
  std::vector<Interval> tube_;  // With the held values.
  std::vector<Interval> coefficients_;
  std::vector<double> tolerances_;
  std::vector<double> sizes_;  // For each slot, the greatest magnitude of any tube in this step.
  Segment segment_;
  bool may_switch_ = false;  // Some coefficient of the segment has no bounds.
  std::size_t order_ = 0;    // The highest that the segment needs.
  double next_share_ = 1;
  int segments_ = 0;   // In this step.
  int rough_run_ = 0;  // The segments in a row that are rough, or that may switch.
};

}  // namespace provenn::systems
