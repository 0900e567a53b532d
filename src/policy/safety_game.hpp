#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/budget.hpp"
#include "policy/states/state_table.hpp"
#include "policy/states/successors.hpp"

namespace provenn::policy {

/// The game in which a player takes the policy's place and picks an applicable action, and an
/// adversary picks any outcome of it, or of an edge that the policy does not control. The player
/// loses where the task counts a run as unsafe, and at a modelling error. The player may also
/// stall where the policy does, and so is safe wherever the policy is. Without a policy, the
/// player controls every action that has a name.
///
/// It is solved locally (Liu and Smolka 1998): only the states of one candidate strategy are
/// listed, and a state tries another action only when its present one is proved to lose.
class SafetyGame {
 public:
  /// The task must outlive it.
  SafetyGame(const SafetyTask& task, Context& context);

  /// The player's applicable actions, less some that plainly lose. Throws `OutOfWork`.
  std::vector<std::size_t> actions_in(StateView state, Budget& budget);
  /// Whether the player can stay safe for ever after taking one of those. It is open if `most_work`
  /// or the budget does not suffice.
  Truth is_safe(StateView state, std::size_t action, double most_work, Budget& budget);

 private:
  using Id = Word;
  /// `assumed` states count as safe for the present question, until they are proved lost.
  enum class Status : std::uint8_t { open, assumed, safe, lost };

  struct Move {
    std::optional<std::size_t> action{};  ///< It has none if only the adversary moves.
    std::vector<Id> successors{};
  };
  struct Position {
    std::vector<Word> packed{};
    Status status = Status::open;
    bool is_expanded = false;
    std::vector<Move> moves{};
    const Move* chosen = nullptr;
    std::vector<Id> dependents{};  ///< Those whose chosen move has led here, now or before.
  };

  Id find(StateView state);
  void expand(Id id);
  std::vector<Move> list_moves(StateView state);
  bool loses(const Move& move) const;
  void assume(Id id);
  void revise(Id id);

  const SafetyTask& task_;
  Context& context_;
  SafetyTask free_;  // It has no policy, so every edge may fire.
  GuardIndex guards_;
  Expander expander_;
  Chooser chooser_;
  Packing packing_;
  StateTable ids_;
  std::deque<Position> positions_;
  std::vector<Id> assumed_;
  std::vector<Id> pending_;  // Assumed states whose chosen move is missing, or may have lost.
  double work_ = 0;          // What is not yet charged to a budget.
};

}  // namespace provenn::policy
