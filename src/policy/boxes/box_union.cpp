#include "policy/boxes/box_union.hpp"

#include <utility>

namespace provenn::policy {

BoxUnion::BoxUnion(Thresholds thresholds, std::size_t width)
    : thresholds_(std::move(thresholds)), width_(width) {
  for (Slot slot = 0; slot < width; ++slot) {
    if (!thresholds_.has_one_band(slot)) levels_.push_back(slot);
  }
}

Ranges BoxUnion::box(BoxId id) const {
  Ranges box(width_);
  auto end = ends_.begin() + static_cast<std::ptrdiff_t>(2 * width_ * id);
  for (Range& range : box) range = {*end++, *end++};
  return box;
}

bool BoxUnion::contains(BoxId id, const Ranges& box) const {
  auto end = ends_.begin() + static_cast<std::ptrdiff_t>(2 * width_ * id);
  return std::ranges::all_of(box,
                             [&](Range range) { return Range{*end++, *end++}.contains(range); });
}

// A cover's key has, at each level, the same band or `several_bands`.
std::optional<BoxId> BoxUnion::cover_of(const Ranges& box) const {
  if (ends_.empty()) return std::nullopt;
  std::vector<Thresholds::Band> key;
  key.reserve(levels_.size());
  for (const Slot slot : levels_) key.push_back(thresholds_.band_of(slot, box[slot]));

  std::vector<std::pair<std::uint32_t, std::size_t>> open{{0, 0}};
  while (!open.empty()) {
    const auto [node, level] = open.back();
    open.pop_back();
    const std::uint32_t first = nodes_[node].child;
    if (level == key.size()) {
      if (contains(first, box)) return first;
      continue;
    }
    std::uint32_t own = first;
    while (own != none && nodes_[own].band < key[level]) own = nodes_[own].sibling;
    if (own != none && nodes_[own].band == key[level]) open.emplace_back(own, level + 1);
    if (own != first && nodes_[first].band == Thresholds::several_bands) {
      open.emplace_back(first, level + 1);
    }
  }
  return std::nullopt;
}

BoxId BoxUnion::add(const Ranges& box) {
  std::uint32_t* link = &nodes_.front().child;  // A deque's elements stay in place as it grows.
  for (const Slot slot : levels_) {
    const Thresholds::Band band = thresholds_.band_of(slot, box[slot]);
    while (*link != none && nodes_[*link].band < band) link = &nodes_[*link].sibling;
    if (*link == none || nodes_[*link].band != band) {
      nodes_.push_back({.band = band, .sibling = *link});
      *link = nodes_.size() - 1;
    }
    link = &nodes_[*link].child;
  }

  if (*link == none) {
    *link = size();
    for (const auto [lower, upper] : box) {
      ends_.push_back(static_cast<std::int32_t>(lower));
      ends_.push_back(static_cast<std::int32_t>(upper));
    }
    return *link;
  }
  for (Slot slot = 0; slot < width_; ++slot) {
    const Range widest = thresholds_.values_of(slot, thresholds_.band_of(slot, box[slot]));
    std::int32_t& lower = ends_[2 * (width_ * *link + slot)];
    std::int32_t& upper = ends_[2 * (width_ * *link + slot) + 1];
    if (box[slot].lower < lower) lower = static_cast<std::int32_t>(widest.lower);
    if (box[slot].upper > upper) upper = static_cast<std::int32_t>(widest.upper);
  }
  return *link;
}

void BoxUnion::clear() {
  nodes_ = {Node{}};
  ends_.clear();
}

}  // namespace provenn::policy
