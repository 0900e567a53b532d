#pragma once

#include <optional>
#include <vector>

#include "policy/states/sum_enumerator.hpp"

namespace provenn::policy {

/// The sets that a task's start conditions describe, without those that are plainly empty.
std::vector<StateSet> start_sets(const SafetyTask& task, Context& context);

/// Lists the states of some sets, a few at a time. A state of two sets comes twice.
class StateLister {
 public:
  /// The most work that one call of `list` spends on finding boxes of states.
  static constexpr double listing_work = 2e8;

  StateLister(const SafetyTask& task, std::vector<StateSet> sets);

  /// Appends about `count` states, or fewer if they are slow to find or very wide.
  void list(std::size_t count, std::vector<std::int32_t>& states, Context& context);
  bool finished() const { return sets_.empty() && !search_ && !piece_; }

 private:
  std::vector<StateSet> sets_;  // The next one is last.
  std::vector<Slot> order_;
  std::optional<BoxEnumerator> search_;  // It cuts a set until the pieces are easy to list.
  std::optional<SumEnumerator> piece_;
};

}  // namespace provenn::policy
