#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/jani/step_reward.hpp"
#include "policy/probability/mdp.hpp"
#include "policy/states/state_table.hpp"
#include "policy/states/successors.hpp"

namespace provenn::policy {

/// The states that the policy reaches, as an MDP that grows breadth first. Its choices are the
/// edges that may fire. A state in which none may has one choice, which stays there and gains
/// nothing. A state at which the task ends a run has no choice, and neither has one that is not yet
/// expanded.
class ExplicitMdp {
 public:
  /// No state is expanded that lies more than `horizon` steps from the starts. For that, all of
  /// them must be added first.
  ExplicitMdp(const SafetyTask& task, std::span<const jani::Reward> rewards, Integer horizon,
              Context& context);

  void add_start(StateView state);
  /// Expands states until none is left, or `most_expanded` are done. Returns a run to a modelling
  /// error, if it meets one.
  std::optional<Run> grow(std::size_t most_expanded);

  bool is_closed() const { return expanded() == parents_.size() || depth_ > horizon_; }
  /// The states from this one on are not expanded.
  std::uint32_t expanded() const { return is_deadlock_.size(); }
  const Indices& starts() const { return starts_; }
  const Mdp& mdp() const { return mdp_; }

  /// These two are for an expanded state.
  bool is_deadlock(std::uint32_t state) const { return is_deadlock_[state] != 0; }
  bool is_unsafe(std::uint32_t state) const { return is_unsafe_[state] != 0; }
  /// The variables of a state, which are valid until the next call.
  StateView state(std::uint32_t number);
  /// The states of a shortest run from a start to this one.
  Indices run_to(std::uint32_t state) const;

  const jani::Reward& reward(std::size_t index) const { return rewards_[index]; }
  /// What each branch gains of a reward.
  const Gains& gains(std::size_t reward) const { return gains_[reward]; }

 private:
  void number_successors();
  std::uint32_t number_of(const Word* packed, std::uint64_t hash, std::uint32_t parent);
  void add_choices(StateView state, std::size_t first_branch, std::size_t end_branch);
  void weigh_choice(StateView state, std::size_t first_branch, std::size_t end_branch,
                    NumberId shares);
  void add_gains(StateView state, std::size_t first_branch, std::size_t end_branch);

  const SafetyTask& task_;
  std::span<const jani::Reward> rewards_;
  Integer horizon_;
  Context& context_;
  jani::Poller poller_{context_};
  GuardIndex guards_;
  Expander expander_;
  std::vector<std::optional<jani::StepRewards>> step_rewards_;
  Packing packing_;
  StateTable table_;
  NumberTable numbers_;
  Gains constant_weights_;  // For each destination; zero if it depends on the state.

  Mdp mdp_{numbers_};
  std::vector<Gains> gains_;
  std::vector<Word> packed_;
  Indices parents_;  // A start state is its own parent.
  Indices starts_;
  Flags is_deadlock_;
  Flags is_unsafe_;
  Integer depth_ = -1;  // That of the states that are being expanded, up to `layer_end_`.
  std::uint32_t layer_end_ = 0;
  bool has_warned_of_shares_ = false;
  bool has_warned_of_sum_ = false;

  std::vector<std::int32_t> unpacked_;
  std::vector<Word> successors_;  // Those of the expander's branches, packed.
  std::vector<std::uint64_t> hashes_;
  Indices targets_;
};

}  // namespace provenn::policy
