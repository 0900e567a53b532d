#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "policy/boxes/thresholds.hpp"

namespace provenn::policy {

using BoxId = std::uint32_t;

/// A union of boxes of states, which may overlap. A box's *key* is the band of each of its ranges,
/// and of the boxes since the last `commit` there is one for each key, so that adding boxes comes
/// to an end. Threads may read it at once.
class BoxUnion {
 public:
  BoxUnion(Thresholds thresholds, std::size_t width);

  std::size_t size() const { return earlier_.size(); }
  Ranges box(BoxId id) const;

  /// A box that contains the given one. The order of preference is fixed: keys with `several_bands`
  /// come first, and then later boxes. So a box that was returned is its own cover.
  std::optional<BoxId> cover_of(const Ranges& box) const;
  /// Makes the box of the given one's key contain it, and returns that. An end that must move goes
  /// to the end of its band, which is widening with thresholds (Blanchet et al. 2003).
  BoxId add(const Ranges& box);
  /// Keeps the boxes so far as they are, for good.
  void commit();
  /// Removes the boxes since the last `commit`.
  void roll_back();

 private:
  // The keys are in a trie, with a level for each slot that has several bands. The children of a
  // node are linked in rising order, and the `child` of a leaf is its latest box.
  struct Node {
    Thresholds::Band band = 0;
    std::uint32_t sibling = none;
    std::uint32_t child = none;
  };
  static constexpr std::uint32_t none = -1;

  bool contains(BoxId id, const Ranges& box) const;
  /// The leaf of a box's key, which is made if it is missing.
  std::uint32_t leaf_of(const Ranges& box);
  Node& edit(std::uint32_t node);

  Thresholds thresholds_;
  std::size_t width_;
  std::vector<Slot> levels_;
  std::vector<Node> nodes_{1};
  std::vector<std::int32_t> ends_;  // For each box and slot, the lower and the upper one.
  std::vector<BoxId> earlier_;      // For each box, the one before it that has the same key.
  std::size_t committed_ = 0;
  std::size_t committed_nodes_ = 1;
  std::vector<std::pair<std::uint32_t, Node>> overwritten_;  // Committed nodes as they were.
};

}  // namespace provenn::policy
