#pragma once

#include <algorithm>
#include <vector>

#include "policy/probability/bellman.hpp"

namespace provenn::policy {

/// Values that depend on how many steps a run from some roots has taken. Those at one time follow
/// from those at the next by a step of Bellman's equations.
template <typename Value>
class BackwardInduction {
 public:
  BackwardInduction(const Mdp& mdp, const Gains& gains, Optimum optimum, const Indices& roots,
                    Context& context)
      : bellman_(mdp, gains, optimum), context_(context) {
    std::uint32_t end = roots.empty() ? 0 : std::ranges::max(roots) + 1;
    for (std::uint32_t first = 0; first < end; first = within_reach_.back()) {
      poll(context, within_reach_.size());
      within_reach_.push_back(end);
      for (const Mdp::Branch& branch : mdp.branches_of_states(first, within_reach_.back())) {
        end = std::max(end, branch.target + 1);
      }
    }
  }

  void start_from(std::vector<Value> values) { values_ = std::move(values); }

  /// Goes from the values at one time to those at an earlier one. Meanwhile, a state that is not
  /// `moving` has its value in `resting`.
  void go_back(jani::Integer from, jani::Integer to, const Flags& moving,
               const std::vector<Value>& resting) {
    if (within_reach_.empty()) return;
    context_.check_room(values_.size() * sizeof(Value));
    std::vector<Value> earlier(values_.size());
    // Once a step changes nothing, neither do those before it.
    for (bool has_changed = true; from > to && std::exchange(has_changed, false); --from) {
      const std::uint32_t end = within_reach_[std::min(from, std::ssize(within_reach_)) - 1];
      for (std::uint32_t state = 0; state < end; ++state) {
        // An exact step may take any time, since its numbers grow.
        poll(context_, std::is_same_v<Value, Interval> ? state : 0);
        earlier[state] = moving[state] != 0 ? bellman_.step(state, values_) : resting[state];
        has_changed = has_changed || earlier[state] != values_[state];
      }
      std::swap(earlier, values_);
    }
  }

  std::vector<Value> at(const Indices& roots) const {
    std::vector<Value> values;
    values.reserve(roots.size());
    for (const std::uint32_t root : roots) values.push_back(values_[root]);
    return values;
  }

 private:
  Bellman bellman_;
  Context& context_;
  // At each time, a run from the roots is in a state below this. The last entry holds ever after.
  Indices within_reach_;
  std::vector<Value> values_;
};

}  // namespace provenn::policy
