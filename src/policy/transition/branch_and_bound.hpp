#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "bounds/narrow.hpp"
#include "policy/network/chooser.hpp"
#include "policy/states/state_set.hpp"
#include "solvers/dual_simplex.hpp"

namespace provenn::policy {

/// An output that may be allowed somewhere in a box, and that the chosen one must then not lose to.
struct Rival {
  Output output = 0;
  bool always_allowed = true;
};
std::vector<Rival> rivals_on(const Task& task, const Ranges& box, Output chosen);

/// Decides whether the policy chooses an output in some state of a set. Each node bounds the
/// network over the reals, and is cut between two integers if that does not refute it. A node with
/// few inputs left runs the network on each. For one thread.
class BranchAndBound {
 public:
  /// Decides whether a set, with no network in it, has a state.
  using Arithmetic = std::function<Solution(const StateSet&, Budget&)>;

  BranchAndBound(const Task& task, Chooser& chooser, Arithmetic arithmetic);

  /// Later sets lie in this box, and start from the bounds on it.
  void focus(const Ranges& box);
  /// The output must be allowed all over the set. Leaves the question open after that many nodes.
  Solution search(const StateSet& set, Output output, std::size_t most_nodes, Budget& budget);
  /// Whether `search` would just try each input.
  bool is_leaf(const Ranges& box) const;

 private:
  struct Cut {
    Slot slot = 0;
    Integer last_below = 0;
    bool lower_first = true;
  };

  Solution visit(StateSet set, const Skeleton& parent, std::size_t depth, Budget& budget);
  bool bound(StateSet& set, const Skeleton& skeleton);
  bool combination_refutes(const StateSet& set, const Box& box);
  Cut choose_cut(const StateSet& set, const Skeleton& skeleton) const;
  Solution try_inputs(const StateSet& set, Budget& budget);
  Solution complete(StateSet set, StateView inputs, bool rivals_known, Budget& budget);

  const Task& task_;
  Chooser& chooser_;
  Arithmetic arithmetic_;
  std::vector<Slot> input_slots_;  // Each once.
  std::vector<std::uint32_t> atoms_;
  Narrower narrower_;
  Crown crown_;
  DualSimplex simplex_;
  Box focus_;
  bool focus_is_stale_ = false;
  Skeleton focused_;
  std::deque<Skeleton> levels_;

  Output output_ = 0;
  std::size_t nodes_left_ = 0;
  std::vector<Rival> rivals_;
};

}  // namespace provenn::policy
