#pragma once

#include <deque>
#include <span>
#include <vector>

#include "policy/abstraction/partition.hpp"
#include "policy/states/rules.hpp"
#include "policy/transition/transition_test.hpp"

namespace provenn::policy {

/// A move from an abstract state, into another or to an `Ending`.
struct AbstractTransition {
  /// A transition may exist unless it is `refuted`. It is `open` if a test could not decide.
  enum class Status : std::uint8_t { untested, open, witnessed, refuted };

  std::uint32_t rule = 0;
  std::uint32_t move = 0;
  CellId target = no_cell;
  Status status = Status::untested;
  State witness{};
};

struct AbstractState {
  CellId cell = no_cell;
  const AbstractState* coarser = nullptr;  ///< The expanded state that this was split from.
  bool is_expanded = false;
  std::vector<AbstractTransition> transitions{};
  std::vector<std::uint32_t> refuted_rules{};  ///< In rising order.
  /// A guess at the number of steps to an ending. At first it is the coarser state's.
  std::uint32_t distance = 1 << 20;

  /// Which search last reached it, and how: by a transition of `from`, or else from a start.
  std::uint32_t search = 0;
  AbstractState* from = nullptr;
  std::uint32_t via = 0;
};

/// A reference to one transition of an abstract state.
struct Arc {
  AbstractState* source = nullptr;
  std::uint32_t index = 0;

  AbstractTransition& transition() const { return source->transitions[index]; }
};

/// The start states within one abstract state.
struct AbstractStart {
  CellId cell = Partition::root;
  StateSet states{};
  State witness{};  ///< One of the states, or empty if none is known.
};

/// The policy predicate abstraction (Vinzent, Steinmetz and Hoffmann 2022) over a partition that
/// may be refined at any time. Every step of the task is covered by a transition that is not
/// refuted. So a set of abstract states that has the starts, is closed under those transitions, and
/// has none with an ending, proves the task safe.
///
/// When a budget throws, nothing is lost but the call's own work, and the call can be made again.
class Abstraction {
 public:
  /// What is partitioned: all states, or those that meet the model's conservation laws.
  enum class Within : std::uint8_t { domain, laws };

  Abstraction(const SafetyTask& task, Within whole, const Enhancements& enhancements,
              Patience patience, Context& context);

  const SafetyTask& task() const { return task_; }
  const std::vector<Rule>& rules() const { return rules_; }
  const Move& move(const AbstractTransition& of) const { return rules_[of.rule].moves[of.move]; }
  Partition& partition() { return partition_; }
  AbstractState& state(CellId cell);

  /// Until an output is watched, expansion does not ask whether the policy chooses it.
  void watch(Output output) { watched_[output] = true; }
  bool is_watched(Output output) const { return output == no_output || watched_[output]; }

  /// Returns an entry for each pair of a leaf and a start condition that may share a state.
  const std::vector<AbstractStart>& starts(Budget& budget);
  /// Gives leaves their transitions, or brings the targets of those up to date.
  void expand(std::span<AbstractState* const> states, Budget& budget);
  /// Tests transitions with the policy. Those of one source must stand together.
  void test(std::span<const Arc> arcs, Patience patience, Budget& budget);

  /// The states of an arc's source that take it if the policy lets them.
  std::optional<StateSet> enabling_states(const Arc& arc) const;
  /// The caller's thread may use this tester between the calls above.
  TransitionTest& tester() { return testers_.front(); }

 private:
  struct Enabled {
    std::uint32_t rule;
    StateSet states;
    SatResult selection;
  };

  std::vector<Enabled> enabled_rules(AbstractState& state, TransitionTest& tester, Budget& budget);
  void focus(TransitionTest& tester, const AbstractState& state, const StateSet& set,
             Patience patience) const;
  void add_transitions(AbstractState& state, const std::vector<Enabled>& enabled, Budget& budget);
  void refresh(AbstractState& state, Budget& budget);
  std::size_t threads_for(std::size_t jobs) const;

  const SafetyTask& task_;
  Enhancements enhancements_;
  Patience patience_;
  std::vector<Rule> rules_;
  GuardBounds guards_;
  Partition partition_;
  std::deque<TransitionTest> testers_;
  std::vector<bool> watched_;
  std::vector<AbstractStart> starts_;
  std::vector<AbstractStart> unsorted_starts_;
  std::deque<AbstractState> states_;
  std::vector<AbstractState*> state_of_;  // For each cell; null if it was never asked for.
};

}  // namespace provenn::policy
