#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "policy/boxes/thresholds.hpp"

namespace provenn::policy {

using BoxId = std::uint32_t;

/// A union of boxes of states, which may overlap. A box's *key* is the band of each of its ranges,
/// and there is one box for each key, so that adding boxes comes to an end. Threads may read it
/// at once.
class BoxUnion {
 public:
  BoxUnion(Thresholds thresholds, std::size_t width);

  std::size_t size() const { return ends_.size() / (2 * width_); }
  Ranges box(BoxId id) const;
  const Thresholds& thresholds() const { return thresholds_; }

  /// A box that contains the given one. Those with `several_bands` in their keys are tried first.
  std::optional<BoxId> cover_of(const Ranges& box) const;
  /// Makes the box of the given one's key contain it, and returns that. An end that must move goes
  /// to the end of its band, which is widening with thresholds (Blanchet et al. 2003).
  BoxId add(const Ranges& box);
  void clear();

 private:
  // The keys are in a trie, with a level for each slot that has several bands. The children of a
  // node are linked in rising order, and the `child` of a leaf is its box.
  struct Node {
    Thresholds::Band band = 0;
    std::uint32_t sibling = none;
    std::uint32_t child = none;
  };
  static constexpr std::uint32_t none = -1;

  bool contains(BoxId id, const Ranges& box) const;

  Thresholds thresholds_;
  std::size_t width_;
  std::vector<Slot> levels_;
  std::deque<Node> nodes_{1};
  std::deque<std::int32_t> ends_;  // For each box and slot, the lower and the upper one.
};

}  // namespace provenn::policy
