#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "model/jani/query.hpp"
#include "policy/probability/number_table.hpp"

namespace provenn::policy {

using jani::Optimum;

/// A flag for each state, or for each choice.
using Flags = std::vector<std::uint8_t>;
using Indices = std::vector<std::uint32_t>;
/// A reward for each choice, or for each branch.
using Gains = std::vector<NumberId>;

/// Checks the limits now and then, in a loop whose rounds take nanoseconds.
inline void poll(Context& context, std::size_t round) {
  if (round % 4096 == 0) context.check();
}

/// A Markov decision process with exact probabilities. It is built one state after another.
struct Mdp {
  struct Branch {
    std::uint32_t target = 0;
    NumberId weight = NumberTable::one;  ///< It is positive, and those of a choice sum to 1.
  };

  explicit Mdp(NumberTable& table) : numbers(&table) {}

  std::uint32_t states() const { return choices_from.size() - 1; }
  std::uint32_t choices() const { return branches_from.size() - 1; }
  auto choices_of(std::uint32_t state) const {
    return std::views::iota(choices_from[state], choices_from[state + 1]);
  }
  std::span<const Branch> branches_of(std::uint32_t choice) const {
    return {branches.data() + branches_from[choice], branches.data() + branches_from[choice + 1]};
  }
  /// The branches of all the choices of the states from `first` to `end`.
  std::span<const Branch> branches_of_states(std::uint32_t first, std::uint32_t end) const {
    return {branches.data() + branches_from[choices_from[first]],
            branches.data() + branches_from[choices_from[end]]};
  }

  void end_choice() { branches_from.push_back(branches.size()); }
  void end_state() { choices_from.push_back(choices()); }
  /// Call this before adding that many branches. A list that outgrows its room is copied, which for
  /// a moment doubles it; and an index has 32 bits.
  void check_room(std::size_t added, const Context& context) const {
    if (branches.size() + added <= branches.capacity()) return;
    if (branches.size() + added >= std::size_t{1} << 30) throw Stopped(Stopped::Cause::memory);
    context.check_room(2 * branches.size() * sizeof(Branch));
  }

  NumberTable* numbers;
  Indices choices_from{0};
  Indices branches_from{0};
  std::vector<Branch> branches{};
};

/// The runs that keep to `stay` until they come to `target`. Under bounds, and for paths, a state
/// of `stay` must have a choice unless it is a target.
struct Until {
  Flags stay{};
  Flags target{};
  /// A run that comes to a state from this one on counts too, whatever its bounds say. Such a state
  /// must be a target, and not one to stay in.
  std::uint32_t granted_from = -1;

  /// The states from which a run goes on, if there are no lower bounds.
  Flags undecided() const {
    Flags flags(stay.size());
    for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = stay[i] != 0 && target[i] == 0;
    return flags;
  }
};

inline Flags complement_of(Flags flags) {
  for (std::uint8_t& flag : flags) flag ^= 1;
  return flags;
}

}  // namespace provenn::policy
