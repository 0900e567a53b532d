#include "policy/states/guard_index.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "model/jani/stepper.hpp"

namespace provenn::policy {
namespace {

constexpr std::uint64_t mask_of(std::size_t bit) { return std::uint64_t{1} << (bit % 64); }

// The bits of a word that are among those from `first` to `end`, of which some must be in it.
std::uint64_t bits_between(GuardIndex::Bits bits, std::size_t word, std::size_t first,
                           std::size_t end) {
  std::uint64_t kept = bits[word];
  if (first / 64 == word) kept &= ~(mask_of(first) - 1);
  if (end / 64 == word) kept &= mask_of(end) - 1;
  return kept;
}

// Whether an expression reads no slot but one, which it sets if that is still empty.
bool reads_only(const Expression& expression, std::optional<Slot>& slot) {
  for (const jani::Summand& summand : expression->sum) {
    if (slot && *slot != summand.slot) return false;
    slot = summand.slot;
  }
  return std::ranges::all_of(expression->operands,
                             [&](const Expression& each) { return reads_only(each, slot); });
}

}  // namespace

GuardIndex::GuardIndex(const SafetyTask& task, Context& context) : model_(task.model) {
  Expressions conditions = form_groups(task, context);
  for (const jani::Edge& edge : model_.edges) {
    if (!edge.undefined.is_false()) conditions.push_back(edge.undefined);
  }
  words_ = block * (conditions.size() / (64 * block) + 1);
  mark_leaders(task);

  all_.resize(words_);
  has_rest_.resize(words_);
  for (std::size_t bit = 0; bit < conditions.size(); ++bit) {
    context.check();
    Expressions rest;
    for (const Expression& part : conjuncts(conditions[bit])) {
      if (!tabulate(part, bit, task.domain)) rest.push_back(part);
    }
    all_[bit / 64] |= mask_of(bit);
    if (!rest.empty() || bit >= edge_at_.size()) has_rest_[bit / 64] |= mask_of(bit);
    rests_.push_back(jani::all(std::move(rest)));
  }

  // Whether a joint guard is undefined depends on the guards as they were written too.
  std::vector<bool> is_read(task.width());
  for (const jani::Edge& edge : model_.edges) {
    context.check();
    mark_slots(edge.enabled, is_read);
    if (conditions.size() == edge_at_.size()) continue;
    mark_slots(edge.guard, is_read);
    mark_slots(edge.undefined, is_read);
  }
  read_ = mask_of_slots(is_read);
  reads_all_ = true;
  for (Slot slot = 0; slot < task.width(); ++slot) {
    reads_all_ &= is_read[slot] || task.domain[slot].is_point();
  }
}

// Returns the guard of each bit. The groups that come first in some sync are formed first, so that
// syncs are mostly visited in the model's order.
Expressions GuardIndex::form_groups(const SafetyTask& task, Context& context) {
  Expressions guards;
  std::map<std::uint32_t, std::uint32_t> by_first_edge;
  const auto group_of = [&](const std::vector<std::uint32_t>& edges) {
    const auto [entry, is_new] = by_first_edge.try_emplace(edges.front(), groups_.size());
    if (!is_new) return entry->second;
    const auto first = static_cast<std::uint32_t>(edge_at_.size());
    for (const std::uint32_t edge : edges) {
      if (model_.edges[edge].enabled.is_false()) continue;
      guards.push_back(model_.edges[edge].enabled);
      edge_at_.push_back(edge);
      group_at_.push_back(entry->second);
    }
    groups_.push_back({first, static_cast<std::uint32_t>(edge_at_.size())});
    return entry->second;
  };
  for (std::uint32_t sync = 0; sync < model_.syncs.size(); ++sync) {
    const auto& [action, edges] = model_.syncs[sync];
    const std::uint32_t leader = group_of(edges.front());
    groups_[leader].leads.push_back({sync, task.controller_of(action), edges.size() == 1});
  }
  for (const jani::Sync& sync : model_.syncs) {
    context.check();
    groups_of_.emplace_back();
    for (const auto& edges : sync.edges) groups_of_.back().push_back(group_of(edges));
  }
  return guards;
}

void GuardIndex::mark_leaders(const SafetyTask& task) {
  controlled_.resize(words_);
  open_.resize((task.outputs() + 1) * words_);
  for (std::size_t sync = 0; sync < model_.syncs.size(); ++sync) {
    const Output output = task.controller_of(model_.syncs[sync].action);
    const Group& leader = groups_[groups_of_[sync].front()];
    for (std::size_t bit = leader.first; bit < leader.end; ++bit) {
      open_[(output + 1) * words_ + bit / 64] |= mask_of(bit);
      if (output != no_output) controlled_[bit / 64] |= mask_of(bit);
    }
  }
  for (std::size_t word = words_; word < open_.size(); ++word) open_[word] |= open_[word % words_];
}

// Returns false if the condition is left to be evaluated in each state.
bool GuardIndex::tabulate(const Expression& condition, std::size_t bit, const Ranges& domain) {
  constexpr std::size_t largest_table = 1 << 14;
  constexpr double most_work = 1 << 12;  // For a condition that is no plain bound.
  std::optional<Slot> slot;
  if (condition->cost > most_work || !reads_only(condition, slot) || !slot) return false;
  const auto [lower, upper] = domain[*slot];
  const auto values = static_cast<std::size_t>(upper - lower + 1);
  if (values > 64 && values * words_ > largest_table) return false;
  const bool is_bound = condition.is_bound();
  if (!is_bound && static_cast<double>(values) * condition->cost > most_work) return false;

  auto table = std::ranges::find(tables_, *slot, &Table::slot);
  if (table == tables_.end()) {
    table = tables_.insert(table, {*slot, lower, std::vector<std::uint64_t>(values * words_, -1)});
  }
  State state(is_bound ? 0 : *slot + 1);
  for (Integer value = lower; value <= upper; ++value) {
    if (!is_bound) state[*slot] = static_cast<std::int32_t>(value);
    if (is_bound ? condition->range.contains(value) : holds(condition, state)) continue;
    table->bits[(value - lower) * words_ + bit / 64] &= ~mask_of(bit);
  }
  return true;
}

bool GuardIndex::mark_enabled(StateView state, std::uint64_t* bits, jani::Poller& poller) const {
  const std::size_t words = words_;
  for (std::size_t word = 0; word < words; word += block) {
    std::array<std::uint64_t, block> kept{};
    std::copy_n(&all_[word], block, kept.begin());
    for (const Table& table : tables_) {
      const Bits allowed = &table.bits[(state[table.slot] - table.lowest) * words + word];
      for (std::size_t i = 0; i < block; ++i) kept[i] &= allowed[i];
    }
    std::ranges::copy(kept, bits + word);
  }
  poller.count(static_cast<double>(words * (1 + tables_.size())));

  bool has_undefined_edge = false;
  for (std::size_t word = 0; word < words; ++word) {
    for (std::uint64_t open = bits[word] & has_rest_[word]; open != 0; open &= open - 1) {
      const std::size_t bit = 64 * word + std::countr_zero(open);
      poller.count(rests_[bit]->cost);
      if (!holds(rests_[bit], state)) {
        bits[word] &= ~mask_of(bit);
      } else if (bit >= edge_at_.size()) {
        has_undefined_edge = true;
      }
    }
  }
  // An edge's guard is evaluated only if those of the automata before it in a sync hold.
  return !has_undefined_edge || std::ranges::none_of(model_.syncs, [&](const jani::Sync& sync) {
    return find_undefined_guard(model_, sync, state, poller).has_value();
  });
}

bool GuardIndex::has_partners(std::uint32_t sync, Bits enabled) const {
  return std::ranges::all_of(std::span(groups_of_[sync]).subspan(1), [&](std::uint32_t index) {
    const Group& group = groups_[index];
    for (std::size_t word = group.first / 64; 64 * word < group.end; ++word) {
      if (bits_between(enabled, word, group.first, group.end) != 0) return true;
    }
    return false;
  });
}

void GuardIndex::list_edges(std::uint32_t sync, Bits enabled, std::vector<std::uint32_t>& edges,
                            std::vector<jani::Indices>& lists) const {
  edges.resize(edge_at_.size());
  lists.clear();
  for (const std::uint32_t index : groups_of_[sync]) {
    const Group& group = groups_[index];
    std::uint32_t* const listed = &edges[group.first];
    std::size_t count = 0;
    for (std::size_t word = group.first / 64; 64 * word < group.end; ++word) {
      std::uint64_t bits = bits_between(enabled, word, group.first, group.end);
      for (; bits != 0; bits &= bits - 1) {
        listed[count++] = edge_at_[64 * word + std::countr_zero(bits)];
      }
    }
    lists.emplace_back(listed, count);
  }
}

}  // namespace provenn::policy
