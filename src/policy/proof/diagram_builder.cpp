#include "policy/proof/diagram_builder.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>

namespace provenn::policy {
namespace {

using jani::StateDiagram;

// Sorts states by one slot after another, and makes the nodes on the way back.
class StateSorter {
 public:
  using NodeId = DiagramBuilder::NodeId;

  // The checker goes through the states in this order. Slots that guards read come first, so that
  // few rules are left further down. The network's inputs come before all others, so that it runs
  // once for each of its inputs.
  StateSorter(const SafetyTask& task, DiagramBuilder& builder, Context& context)
      : task_(task), builder_(builder), context_(context), packing_(task.domain) {
    std::vector<int> guards(task.width());
    for (const jani::Operator& each : task.model.operators(context)) {
      context.check();
      std::vector<bool> is_read(task.width());
      mark_slots(each.guard, is_read);
      for (Slot slot = 0; slot < task.width(); ++slot) guards[slot] += is_read[slot] ? 1 : 0;
    }
    for (Slot slot = 0; slot < task.width(); ++slot) {
      if (!task.domain[slot].is_point()) order_.push_back(slot);
    }
    std::ranges::stable_sort(order_, {}, [&](Slot slot) {
      return std::pair<bool, int>(!task.is_input[slot], -guards[slot]);
    });
  }

  NodeId build(std::span<Word> states, std::size_t level) {
    if (states.empty()) return StateDiagram::outside;
    if (level == order_.size()) return StateDiagram::inside;
    if (++calls_ % 64 == 0 || states.size() > 4096) context_.check();
    std::vector<Stretch> stretches;
    sort(states, level, stretches);
    return choose_among(stretches, order_[level]);
  }

 private:
  // Consecutive values of a slot that lead to the same node.
  struct Stretch {
    Range values;
    NodeId next;
  };

  void sort(std::span<Word> states, std::size_t level, std::vector<Stretch>& stretches) {
    const Slot slot = order_[level];
    const std::size_t words = packing_.words();
    Range values{jani::unbounded, -jani::unbounded};
    for (std::size_t at = 0; at < states.size(); at += words) {
      const Integer value = packing_.value(&states[at], slot);
      values = {std::min(values.lower, value), std::max(values.upper, value)};
    }
    if (values.is_point()) {
      const NodeId next = build(states, level + 1);
      const bool joins = !task_.is_input[slot] && !stretches.empty() &&
                         stretches.back().next == next &&
                         stretches.back().values.upper + 1 == values.lower;
      if (joins) stretches.back().values.upper = values.upper;
      if (!joins) stretches.push_back({values, next});
      return;
    }
    if (states.size() > 4096) context_.check();
    const Integer middle = std::midpoint(values.lower, values.upper);
    std::size_t lower = 0;
    for (std::size_t at = 0; at < states.size(); at += words) {
      if (packing_.value(&states[at], slot) > middle) continue;
      for (std::size_t i = 0; i < words; ++i) std::swap(states[at + i], states[lower++]);
    }
    sort(states.first(lower), level, stretches);
    sort(states.subspan(lower), level, stretches);
  }

  NodeId choose_among(std::span<const Stretch> stretches, Slot slot) {
    const auto is_in = [&](Range range) {
      return Expression({.kind = jani::Kind::constraint, .sum = {{slot, 1}}, .range = range});
    };
    if (stretches.size() == 1) {
      return builder_.node(is_in(stretches[0].values), StateDiagram::outside, stretches[0].next);
    }
    const auto lower = stretches.first(stretches.size() / 2);
    const NodeId below = choose_among(lower, slot);
    const NodeId above = choose_among(stretches.subspan(lower.size()), slot);
    return builder_.node(is_in({.upper = lower.back().values.upper}), above, below);
  }

  const SafetyTask& task_;
  DiagramBuilder& builder_;
  Context& context_;
  Packing packing_;
  std::vector<Slot> order_;
  std::size_t calls_ = 0;
};

}  // namespace

void DiagramBuilder::take_states(const SafetyTask& task, std::vector<Word> states,
                                 Context& context) {
  set_.is_explicit = true;
  set_.roots = {StateSorter(task, *this, context).build(states, 0)};
}

// A cell's number is above its parent's, so going down the numbers makes children first.
void DiagramBuilder::take_cells(const Partition& partition,
                                std::span<AbstractState* const> reached) {
  std::vector<NodeId> nodes(partition.size(), StateDiagram::outside);
  for (const AbstractState* state : reached) nodes[state->cell] = StateDiagram::inside;
  const auto node_of = [&](CellId cell) {
    return cell == no_cell ? StateDiagram::outside : nodes[cell];
  };
  for (CellId cell = partition.size(); cell-- > 0;) {
    const auto [if_false, if_true] = partition.children(cell);
    if (nodes[cell] == StateDiagram::inside || (if_false == no_cell && if_true == no_cell))
      continue;
    nodes[cell] = node(partition.predicate(cell), node_of(if_false), node_of(if_true));
  }

  const StateSet& whole = partition.whole();
  set_.roots = {within_set(whole.box(), whole.conditions(), nodes[Partition::root])};
}

// A box that lies within another was not expanded, and is left out.
void DiagramBuilder::take_boxes(BoxUnion boxes, const StateSet& invariant, Context& context) {
  const NodeId lawful = within_set(invariant.box(), invariant.conditions(), StateDiagram::inside);
  std::vector<NodeId> roots;
  for (BoxId id = 0; id < boxes.size(); ++id) {
    context.check();
    const Ranges box = boxes.box(id);
    part_of_.push_back(roots.size());
    if (boxes.cover_of(box) == id) roots.push_back(within_set(box, {}, lawful));
  }
  if (!roots.empty()) set_.roots = std::move(roots);
  boxes_ = std::move(boxes);
}

std::optional<std::size_t> DiagramBuilder::part_around(const Ranges& box) const {
  if (!boxes_) return 0;
  const std::optional<BoxId> cover = boxes_->cover_of(box);
  if (!cover) return std::nullopt;
  assert(boxes_->cover_of(boxes_->box(*cover)) == cover);
  return part_of_[*cover];
}

DiagramBuilder::NodeId DiagramBuilder::within_set(const Ranges& box, const Expressions& conditions,
                                                  NodeId rest) {
  for (const Expression& each : conditions) rest = node(each, StateDiagram::outside, rest);
  for (Slot slot = 0; slot < box.size(); ++slot) {
    rest = node(within(jani::variable(slot), box[slot]), StateDiagram::outside, rest);
  }
  return rest;
}

std::uint32_t DiagramBuilder::number_of(const Expression& expression) {
  if (const auto known = numbers_.find(expression); known != numbers_.end()) return known->second;
  for (const Expression& operand : expression->operands) number_of(operand);
  set_.expressions.push_back(expression);
  return numbers_[expression] = set_.expressions.size() - 1;
}

DiagramBuilder::NodeId DiagramBuilder::node(const Expression& condition, NodeId if_false,
                                            NodeId if_true) {
  if (if_false == if_true) return if_true;
  const StateDiagram::Node wanted{number_of(condition), {if_false, if_true}};
  const auto [entry, is_new] = nodes_.try_emplace(wanted, set_.nodes.size());
  if (is_new) set_.nodes.push_back(wanted);
  return entry->second;
}

}  // namespace provenn::policy
