#pragma once

#include <unordered_map>
#include <vector>

#include "model/jani/policy_proof.hpp"
#include "policy/abstraction/abstraction.hpp"
#include "policy/boxes/box_union.hpp"
#include "policy/random.hpp"
#include "policy/states/state_table.hpp"

namespace provenn::policy {

/// Turns what a method found into the set of a proof. Equal expressions and nodes are kept once.
class DiagramBuilder {
 public:
  using NodeId = jani::StateDiagram::NodeId;

  /// Each of these makes the whole set. The states are packed, in any order.
  void take_states(const SafetyTask& task, std::vector<Word> states, Context& context);
  void take_cells(const Partition& partition, std::span<AbstractState* const> reached);
  /// Each box, within the invariant, becomes a part.
  void take_boxes(BoxUnion boxes, const StateSet& invariant, Context& context);

  /// A part that is the most likely to have all of a box, or nothing if none can.
  std::optional<std::size_t> part_around(const Ranges& box) const;

  std::uint32_t number_of(const Expression& expression);
  NodeId node(const Expression& condition, NodeId if_false, NodeId if_true);
  const jani::StateDiagram& set() const { return set_; }

 private:
  struct NodeHash {
    std::size_t operator()(const jani::StateDiagram::Node& node) const {
      return scramble(scramble(scramble(node.condition) + node.next[0]) + node.next[1]);
    }
  };

  /// The node of the states of a set that also reach `inside` from `rest`.
  NodeId within_set(const Ranges& box, const Expressions& conditions, NodeId rest);

  jani::StateDiagram set_;
  std::optional<BoxUnion> boxes_;
  std::vector<std::size_t> part_of_;  // For each of those boxes.
  std::unordered_map<Expression, std::uint32_t, Expression::Hash> numbers_;
  std::unordered_map<jani::StateDiagram::Node, NodeId, NodeHash> nodes_;
};

}  // namespace provenn::policy
