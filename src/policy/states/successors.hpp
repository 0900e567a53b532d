#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/jani/stepper.hpp"
#include "policy/network/chooser.hpp"
#include "policy/states/guard_index.hpp"

namespace provenn::policy {

/// Finds the steps that the policy allows from many states at once. It is for one thread.
class Expander {
 public:
  struct Branch {
    std::uint32_t source = 0;
    std::uint32_t fired = 0;    ///< The sync.
    std::uint32_t outcome = 0;  ///< Its position among the possible outcomes of its joint edge.
  };

  Expander(const SafetyTask& task, const GuardIndex& guards, Context& context);

  /// How many states are worth giving to `expand` at once.
  static std::size_t batch_size(const SafetyTask& task);

  /// Expands the first of the states, and as many more as leave the successors within about a
  /// megabyte. Returns how many that were. A wide model may have a thousand successors of a
  /// thousand numbers for each state, so this is what bounds the work and memory of one call.
  std::size_t expand(std::span<const std::int32_t> states);

  /// The steps found, in the order of their sources. Those of one joint edge are neighbours. Some
  /// may be missing if their source's ending is a fault.
  std::span<const Branch> branches() const { return branches_; }
  StateView successor(std::size_t branch) const { return task_.state_at(successors_, branch); }
  jani::Destinations destinations(std::size_t branch) const {
    return {&destinations_[joints_[branch].first], joints_[branch].count};
  }
  /// Whether a run that has come to a source is not safe.
  Ending ending(std::size_t source) const { return endings_[source]; }
  /// The number of sources at which the policy stalls, and the work, both in the last call.
  std::size_t stalls() const { return stalls_; }
  double work() const { return work_; }

 private:
  // Where a branch's destinations are.
  struct Joint {
    std::size_t first = 0;
    std::size_t count = 0;
  };

  std::size_t list_enabled(std::span<const std::int32_t> states);
  void mark_enabled(std::size_t source, StateView state);
  void note_allowed(std::size_t source);
  void follow(std::uint32_t source, StateView state, Output choice);
  void add_branch(Branch branch, Joint joint, StateView state);

  const SafetyTask& task_;
  const GuardIndex& guards_;
  Context& context_;
  jani::Poller poller_;
  jani::Stepper stepper_;
  Chooser chooser_;
  std::vector<std::uint64_t> enabled_;  // The bits of each source's edges.
  std::vector<std::uint8_t> stopped_;
  std::vector<std::uint8_t>
      repeats_;  // For each source, whether it enables what the last one does.
  std::vector<std::uint8_t> allowed_;
  std::vector<std::uint32_t> edges_;
  std::vector<jani::Indices> lists_;
  std::vector<Branch> branches_;
  std::vector<std::int32_t> successors_;
  std::vector<std::uint32_t> destinations_;
  std::vector<Joint> joints_;  // For each branch.
  std::vector<Ending> endings_;
  std::size_t stalls_ = 0;
  double work_ = 0;
};

}  // namespace provenn::policy
