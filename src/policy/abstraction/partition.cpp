#include "policy/abstraction/partition.hpp"

#include <algorithm>
#include <cassert>

namespace provenn::policy {

std::uint32_t Partition::intern(const Expression& predicate) {
  const auto [entry, is_new] = numbers_.emplace(predicate, predicates_.size());
  if (is_new) predicates_.push_back({!predicate, predicate});
  return entry->second;
}

void Partition::split_everywhere(const Expression& predicate) {
  const std::uint32_t number = intern(predicate);
  if (std::ranges::count(everywhere_, number) == 0) everywhere_.push_back(number);
}

void Partition::split_around(CellId cell, StateView state, const Expression& predicate) {
  while (!is_leaf(cell)) cell = child(cell, holds(predicates_[nodes_[cell].predicate][1], state));
  assert(states(cell).has_value());
  if (states(cell)->decides(predicate) == Truth::open) nodes_[cell].predicate = intern(predicate);
}

CellId Partition::child(CellId cell, bool side) {
  const auto index = static_cast<std::size_t>(side);
  if (nodes_[cell].children[index] == no_cell) {
    nodes_[cell].children[index] = static_cast<CellId>(nodes_.size());
    nodes_.push_back({.parent = cell, .considered = nodes_[cell].considered});
  }
  return nodes_[cell].children[index];
}

const Expression& Partition::side_of(CellId cell) const {
  const Node& above = nodes_[nodes_[cell].parent];
  return predicates_[above.predicate][above.children[1] == cell ? 1 : 0];
}

std::optional<StateSet> Partition::states(CellId cell) const {
  Ranges box = whole_.box();
  Expressions others;
  for (; cell != root; cell = nodes_[cell].parent) {
    const Expression& side = side_of(cell);
    if (!side.is_bound()) {
      others.push_back(side);
      continue;
    }
    Range& range = box[side->sum.front().slot];
    range = {std::max(range.lower, side->range.lower), std::min(range.upper, side->range.upper)};
  }
  std::optional<StateSet> set = whole_;
  if (!set->restrict(box)) return std::nullopt;
  if (!others.empty() && !set->restrict(jani::all(std::move(others)))) return std::nullopt;
  return set;
}

bool Partition::is_leaf(CellId cell) {
  Node& node = nodes_[cell];
  if (node.predicate != no_predicate) return false;
  if (node.considered == everywhere_.size()) return true;

  if (cell == root || node.parent != latest_ || !latest_states_) {
    latest_states_ = states(cell);
  } else if (!latest_states_->restrict(side_of(cell))) {
    latest_states_.reset();
  }
  latest_ = cell;
  while (node.considered < everywhere_.size()) {
    const std::uint32_t next = everywhere_[node.considered++];
    if (!latest_states_ || latest_states_->decides(predicates_[next][1]) != Truth::open) continue;
    node.predicate = next;
    return false;
  }
  return true;
}

void Partition::descend(CellId cell, const StateSet& source,
                        std::span<const jani::Assignment> assignments, Budget& budget,
                        const Visit& visit) {
  Ranges image = source.box();
  for (const auto& [slot, value] : assignments) {
    const Range range = range_on(value, source.box());
    const Range limits = whole_.box()[slot];
    image[slot] = {std::max(range.lower, limits.lower), std::min(range.upper, limits.upper)};
    if (image[slot].empty()) return;
  }

  double work = 5e3;
  for (; !is_leaf(cell); work += 400) {
    const auto& sides = predicates_[nodes_[cell].predicate];
    const Truth known = truth_on(sides[1], image);
    if (known != Truth::open) {
      cell = child(cell, known == Truth::yes);
      continue;
    }
    budget.spend(work + 3 * source.work());
    for (const bool side : {false, true}) {
      const auto part = source.where(substitute(sides[side ? 1 : 0], assignments));
      if (part) descend(child(cell, side), *part, assignments, budget, visit);
    }
    return;
  }
  budget.spend(work);
  visit(cell, source);
}

}  // namespace provenn::policy
