#pragma once

#include <span>
#include <vector>

#include "policy/states/state_set.hpp"

namespace provenn::policy {

/// Lists the states of a box in which some sums lie in given ranges, as the number of packages
/// does. No free slot is in two sums, and each has the factor 1 or -1. The free slots of a sum can
/// then make every whole number between their least and their greatest total, so the values that a
/// slot may take follow from those before it, and the listing meets no dead end.
class SumEnumerator {
 public:
  /// Whether the set is of that form. A plain box is.
  static bool suits(const StateSet& set);

  /// About how many states the set has. It is infinite if the set is not of that form, or if its
  /// sums are too wide to be counted quickly.
  static double count(const StateSet& set);

  /// `order` lists every slot, and the last of them changes fastest.
  SumEnumerator(const StateSet& set, std::span<const Slot> order);

  bool finished() const { return finished_; }
  /// The current state, which is valid unless the listing is finished.
  StateView state() const { return state_; }
  void advance();

 private:
  struct Level {
    Slot slot = 0;
    Range range{};
    std::size_t sum = 0;
    Integer factor = 0;  // It is 0 if the slot is in no sum.
    Range total{};     // Where the sum must be after this slot, for the later ones to complete it.
    Integer last = 0;  // The greatest value that the earlier slots allow.
  };

  void descend(std::size_t first);

  std::vector<Level> levels_;
  std::vector<Integer> totals_;  // Of each sum, over the slots that have their values.
  State state_;
  bool finished_ = false;
};

}  // namespace provenn::policy
