#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "policy/states/rules.hpp"

namespace provenn::policy {

/// Cuts the range of each slot into *bands*: runs of values that no rule tells apart. A counter
/// with a limit has two, and a slot that guards compare with each of its values has one for each.
///
/// A slot is *exact* if its range is small and its very value matters, since a comparison of
/// several slots reads it, or it flows into a slot that a rule reads. Each of its values is then a
/// band.
class Thresholds {
 public:
  using Band = std::int32_t;
  static constexpr Band several_bands = -1;

  Thresholds(const SafetyTask& task, std::span<const Rule> rules, Context& context);

  /// A *counter* is a slot that a rule shifts, and that is not exact. At first it has one band,
  /// since each counter at its limit would double the boxes. Returns false if that changes nothing.
  bool tell_counters_apart();
  /// Cuts the image of a box where the outcome shifts a slot out of its band.
  std::vector<Ranges> cut_image(const Ranges& box, const jani::Outcome& outcome) const;

  /// The band that has the whole range, or else `several_bands`.
  Band band_of(Slot slot, Range range) const;
  /// The values of a band. Those of `several_bands` are the slot's whole range.
  Range values_of(Slot slot, Band band) const;
  bool has_one_band(Slot slot) const { return firsts_[slot].size() == 1; }
  /// The exact slots whose values a rule needs.
  std::span<const Slot> needed_by(std::size_t rule) const { return needed_[rule]; }

 private:
  Ranges domain_;
  std::vector<std::vector<Integer>> firsts_;  // For each slot, the first value of each band.
  std::vector<std::vector<Integer>> finest_firsts_;
  std::vector<std::vector<Slot>> needed_;
};

}  // namespace provenn::policy
