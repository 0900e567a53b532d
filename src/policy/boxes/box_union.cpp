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
      for (BoxId id = first; id != none; id = earlier_[id]) {
        if (contains(id, box)) return id;
      }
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

BoxUnion::Node& BoxUnion::edit(std::uint32_t node) {
  if (node < committed_nodes_) overwritten_.emplace_back(node, nodes_[node]);
  return nodes_[node];
}

std::uint32_t BoxUnion::leaf_of(const Ranges& box) {
  std::uint32_t parent = 0;
  for (const Slot slot : levels_) {
    const Thresholds::Band band = thresholds_.band_of(slot, box[slot]);
    std::uint32_t before = none;
    std::uint32_t node = nodes_[parent].child;
    while (node != none && nodes_[node].band < band)
      before = std::exchange(node, nodes_[node].sibling);
    if (node == none || nodes_[node].band != band) {
      nodes_.push_back({.band = band, .sibling = node});
      node = nodes_.size() - 1;
      (before == none ? edit(parent).child : edit(before).sibling) = node;
    }
    parent = node;
  }
  return parent;
}

BoxId BoxUnion::add(const Ranges& box) {
  const std::uint32_t leaf = leaf_of(box);
  BoxId id = nodes_[leaf].child;
  if (id == none || id < committed_) {
    earlier_.push_back(id);
    edit(leaf).child = id = size() - 1;
    for (const auto [lower, upper] : box) {
      ends_.push_back(static_cast<std::int32_t>(lower));
      ends_.push_back(static_cast<std::int32_t>(upper));
    }
    return id;
  }
  for (Slot slot = 0; slot < width_; ++slot) {
    const Range widest = thresholds_.values_of(slot, thresholds_.band_of(slot, box[slot]));
    std::int32_t& lower = ends_[2 * (width_ * id + slot)];
    std::int32_t& upper = ends_[2 * (width_ * id + slot) + 1];
    if (box[slot].lower < lower) lower = static_cast<std::int32_t>(widest.lower);
    if (box[slot].upper > upper) upper = static_cast<std::int32_t>(widest.upper);
  }
  return id;
}

void BoxUnion::commit() {
  committed_ = size();
  committed_nodes_ = nodes_.size();
  overwritten_.clear();
}

void BoxUnion::roll_back() {
  for (; !overwritten_.empty(); overwritten_.pop_back()) {
    nodes_[overwritten_.back().first] = overwritten_.back().second;
  }
  nodes_.resize(committed_nodes_);
  earlier_.resize(committed_);
  ends_.resize(2 * width_ * committed_);
}

}  // namespace provenn::policy
