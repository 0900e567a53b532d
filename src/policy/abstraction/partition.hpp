#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "policy/states/state_set.hpp"

namespace provenn::policy {

using CellId = std::uint32_t;
inline constexpr CellId no_cell = -1;

/// A decision tree of predicates, whose leaves are the abstract states. A predicate may split one
/// leaf, or all of them; the tree grows only where it is visited. Each node keeps its number.
class Partition {
 public:
  static constexpr CellId root = 0;

  explicit Partition(StateSet whole) : whole_(std::move(whole)), nodes_(1) {}

  void split_everywhere(const Expression& predicate);
  /// Splits the leaf below `cell` that has the state.
  void split_around(CellId cell, StateView state, const Expression& predicate);
  std::size_t predicates() const { return predicates_.size(); }

  bool is_leaf(CellId cell);
  CellId parent(CellId cell) const { return nodes_[cell].parent; }
  /// The cells in which a cell's predicate is false, and true. One never visited is `no_cell`.
  std::array<CellId, 2> children(CellId cell) const { return nodes_[cell].children; }
  const Expression& predicate(CellId cell) const { return predicates_[nodes_[cell].predicate][1]; }
  const StateSet& whole() const { return whole_; }
  std::size_t size() const { return nodes_.size(); }
  /// Returns nothing if the cell is plainly empty.
  std::optional<StateSet> states(CellId cell) const;

  /// A visitor gets a leaf, and the part of the source that leads there.
  using Visit = std::function<void(CellId, const StateSet&)>;
  /// Visits the leaves below `cell` to which the assignments may lead from `source`, given that
  /// they lead into `cell`.
  void descend(CellId cell, const StateSet& source, std::span<const jani::Assignment> assignments,
               Budget& budget, const Visit& visit);

 private:
  static constexpr std::uint32_t no_predicate = -1;

  struct Node {
    CellId parent = no_cell;
    std::array<CellId, 2> children{no_cell, no_cell};  // Where the predicate is false, and true.
    std::uint32_t predicate = no_predicate;
    std::uint32_t considered = 0;  // The first so many of `everywhere_` are decided on it.
  };

  std::uint32_t intern(const Expression& predicate);
  CellId child(CellId cell, bool side);
  const Expression& side_of(CellId cell) const;

  StateSet whole_;
  std::vector<Node> nodes_;
  std::vector<std::array<Expression, 2>> predicates_;  // Each is negated, and then as it is.
  std::unordered_map<Expression, std::uint32_t, Expression::Hash> numbers_;
  std::vector<std::uint32_t> everywhere_;
  // Nodes keep no sets, which would fill the memory. A descent into new nodes carries one along.
  CellId latest_ = no_cell;
  std::optional<StateSet> latest_states_;
};

}  // namespace provenn::policy
