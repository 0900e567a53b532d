#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "model/jani/combinations.hpp"
#include "model/jani/poller.hpp"
#include "policy/states/slot_mask.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

/// Finds the enabled edges without trying each. For every value of a slot it keeps a bit for each
/// edge whose guard allows that value, and only what a guard says besides is evaluated.
///
/// The edges of one automaton with one action are a *group*, and have neighbouring bits. A sync is
/// enabled if each of its groups has a bit set, and is looked at only if its first group has.
class GuardIndex {
 public:
  /// A bit for each edge, in `words()` words.
  using Bits = const std::uint64_t*;

  /// A sync, as its first group knows it.
  struct Lead {
    std::uint32_t sync = 0;
    Output controller = no_output;
    bool is_alone = false;  ///< It has no other group.
  };

  GuardIndex(const SafetyTask& task, Context& context);

  std::size_t words() const { return words_; }
  /// Sets the bits of the enabled edges. Returns false if a joint edge's guard is undefined.
  bool mark_enabled(StateView state, std::uint64_t* bits, jani::Poller& poller) const;

  /// Whether two states agree on all that guards read.
  bool sees_alike(StateView first, StateView second) const {
    return !reads_all_ && agree_on(read_, first.data(), second.data());
  }

  /// The edges that come first in a sync which the policy controls.
  Bits controlled() const { return controlled_.data(); }
  /// The edges that come first in a sync which may fire if the policy makes that choice.
  Bits open_to(Output choice) const { return &open_[(choice + 1) * words_]; }

  /// Calls `visit` with each enabled sync whose first edges are among the candidates, for as long
  /// as it returns true.
  template <typename Visit>
  void for_each_sync(Bits enabled, Bits candidates, const Visit& visit) const {
    std::uint32_t done = 0;  // The groups before this bit have been dealt with.
    for (std::size_t word = 0; word < words_; ++word) {
      for (std::uint64_t bits = enabled[word] & candidates[word]; bits != 0; bits &= bits - 1) {
        const std::size_t bit = 64 * word + std::countr_zero(bits);
        if (bit < done) continue;
        const Group& group = groups_[group_at_[bit]];
        done = group.end;
        for (const Lead& lead : group.leads) {
          if ((lead.is_alone || has_partners(lead.sync, enabled)) && !visit(lead)) return;
        }
      }
    }
  }

  /// Makes `lists` the enabled edges of each automaton in a sync. They point into `edges`.
  void list_edges(std::uint32_t sync, Bits enabled, std::vector<std::uint32_t>& edges,
                  std::vector<jani::Indices>& lists) const;

 private:
  static constexpr std::size_t block = 2;  // So many words fit a vector register.

  struct Group {
    std::uint32_t first = 0;  // Its bits are those from here to `end`.
    std::uint32_t end = 0;
    std::vector<Lead> leads{};  // The syncs in which it comes first.
  };

  struct Table {
    Slot slot = 0;
    Integer lowest = 0;
    std::vector<std::uint64_t> bits{};  // It has `words_` words for each value.
  };

  Expressions form_groups(const SafetyTask& task, Context& context);
  void mark_leaders(const SafetyTask& task);
  bool tabulate(const Expression& condition, std::size_t bit, const Ranges& domain);
  bool has_partners(std::uint32_t sync, Bits enabled) const;

  const jani::Model& model_;
  std::vector<Group> groups_;
  std::vector<std::vector<std::uint32_t>> groups_of_;  // For each sync.
  std::vector<std::uint32_t> group_at_;                // For each bit of an edge, as is the next.
  std::vector<std::uint32_t> edge_at_;
  std::size_t words_ = 0;
  SlotMask read_;
  bool reads_all_ = false;  // Constant slots do not count.
  std::vector<std::uint64_t> controlled_;
  std::vector<std::uint64_t> open_;  // It has `words_` words for no choice, and for each output.

  // After the bits of the edges there is one for each guard that may be undefined.
  std::vector<std::uint64_t> all_;
  std::vector<Table> tables_;
  std::vector<std::uint64_t> has_rest_;
  Expressions rests_;
};

}  // namespace provenn::policy
