#pragma once

#include <optional>
#include <vector>

#include "model/jani/policy_proof.hpp"
#include "model/jani/region.hpp"
#include "policy/network/chooser.hpp"
#include "policy/states/state_set.hpp"

namespace provenn::policy {

/// The next step of a proof, with its operand.
struct NextStep {
  jani::PolicyStep step = jani::PolicyStep::split;
  Expression condition{};
  RecordId record = 0;
  std::vector<std::size_t> parts{};
};

/// A split that brings a region nearer to deciding the condition, which its box leaves open.
NextStep split_for(const Expression& condition, const jani::StateRegion& region);

/// Finds the steps by which the checker sees that a region has no state in which the policy chooses
/// an output, or with `no_output` no state at all. The proof of a query has no step that rounds, so
/// every cut between integers is a step here, and the engine is asked only over the reals.
class ChoiceRefuter {
 public:
  ChoiceRefuter(const SafetyTask& task, ProofSink& proof, Context& context)
      : task_(task), proof_(proof), context_(context), chooser_(task, context) {}

  /// Returns a step that ends the branch, or else a split. Returns nothing if it meets such a
  /// state.
  std::optional<NextStep> next_step(const jani::StateRegion& region, Output output);
  /// The state that the last call has met, if it has returned nothing.
  const State& witness() const { return witness_; }

 private:
  std::optional<State> sample(const StateSet& linear, int tries);
  std::optional<State> first_winner(std::span<const std::int32_t> states);
  std::optional<State> first_winning_input(jani::StateRegion region);
  std::optional<NextStep> exclude(const State& state, const jani::StateRegion& region);
  std::optional<NextStep> relax(const jani::StateRegion& region);

  const SafetyTask& task_;
  ProofSink& proof_;
  Context& context_;
  Chooser chooser_;
  Random random_{0};

  State witness_;
  Output output_ = no_output;
  std::vector<std::uint8_t> contenders_;  // The output, and those allowed all over the region.
};

}  // namespace provenn::policy
