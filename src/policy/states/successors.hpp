#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/jani/poller.hpp"
#include "policy/network/chooser.hpp"

namespace provenn::policy {

/// Finds the enabled operators without trying each. For every value of a slot it keeps a bit for
/// each operator whose guard allows that value, and only what a guard says besides is evaluated.
class GuardIndex {
 public:
  GuardIndex(const SafetyTask& task, Context& context);

  /// Appends the operators in rising order.
  void list_enabled(StateView state, std::vector<std::uint32_t>& operators,
                    jani::Poller& poller) const;

 private:
  struct Table {
    Slot slot = 0;
    Integer lowest = 0;
    std::vector<std::uint64_t> bits{};  // It has `words_` words for each value.
  };

  std::size_t words_;
  std::vector<std::uint64_t> all_;
  std::vector<Table> tables_;
  Expressions rests_;
};

/// Finds the steps that the policy allows from many states at once. It is for one thread.
class Expander {
 public:
  struct Branch {
    std::uint32_t source = 0;
    std::uint32_t fired = 0;  ///< The operator.
    std::uint32_t outcome = 0;
  };

  Expander(const SafetyTask& task, const GuardIndex& guards, Context& context);

  /// How many states are worth giving to `expand` at once.
  static std::size_t batch_size(const SafetyTask& task);

  /// Expands the first of the states, and as many more as leave the successors within about a
  /// megabyte. Returns how many that were. A wide model may have a thousand successors of a
  /// thousand numbers for each state, so this is what bounds the work and memory of one call.
  std::size_t expand(std::span<const std::int32_t> states);

  /// The steps found, in the order of their sources, and then of their operators.
  std::span<const Branch> branches() const { return branches_; }
  StateView successor(std::size_t branch) const { return task_.state_at(successors_, branch); }
  /// Whether a run that has come to a source is not safe.
  Ending ending(std::size_t source) const { return endings_[source]; }
  /// The number of sources at which the policy stalls, and the work, both in the last call.
  std::size_t stalls() const { return stalls_; }
  double work() const { return work_; }

 private:
  void list_enabled(std::span<const std::int32_t> states);
  void follow(std::uint32_t source, StateView state, Output choice);

  const SafetyTask& task_;
  const GuardIndex& guards_;
  Context& context_;
  jani::Poller poller_;
  double step_cost_ = 0;  // The cost of applying the costliest outcome.
  Chooser chooser_;
  std::vector<std::uint32_t> enabled_;
  std::vector<std::size_t> enabled_from_;
  std::vector<std::uint8_t> stopped_;
  std::vector<std::uint8_t> allowed_;
  std::vector<Branch> branches_;
  std::vector<std::int32_t> successors_;
  std::vector<Ending> endings_;
  std::size_t stalls_ = 0;
  double work_ = 0;
};

}  // namespace provenn::policy
