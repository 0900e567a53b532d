#pragma once

#include <optional>
#include <vector>

#include "policy/probability/mdp.hpp"
#include "policy/states/state_table.hpp"
#include "policy/states/successors.hpp"

namespace provenn::policy {

/// The states that the policy reaches, as an MDP that grows breadth first. Its targets are the
/// states at which a run is not safe, and its choices the operators that may fire.
class ExplicitMdp {
 public:
  ExplicitMdp(const SafetyTask& task, Context& context);

  void add_start(StateView state);
  /// Expands states until none is left, or `most_expanded` are done. Returns a run to a modelling
  /// error, if it meets one.
  std::optional<Run> grow(std::size_t most_expanded);

  bool is_closed() const { return mdp_.states() == parents_.size(); }
  std::size_t expanded() const { return mdp_.states(); }
  const std::vector<std::uint32_t>& starts() const { return starts_; }
  /// The states that are not yet expanded count as targets, or else as dead ends.
  ReducedMdp reduced(Optimum optimum, bool frontier_is_target);

 private:
  std::uint32_t number_of(StateView state, std::uint32_t parent);
  void add_choices(StateView state, std::size_t first_branch, std::size_t end_branch);
  std::vector<std::uint32_t> weights_of(std::size_t first, std::size_t end, StateView state,
                                        std::size_t shares);

  const SafetyTask& task_;
  Context& context_;
  GuardIndex guards_;
  Expander expander_;
  Packing packing_;
  StateTable numbers_;
  std::vector<Word> packed_;
  std::vector<std::uint32_t> parents_;  // A start state is its own parent.
  std::vector<std::uint32_t> starts_;
  Mdp mdp_;
};

}  // namespace provenn::policy
