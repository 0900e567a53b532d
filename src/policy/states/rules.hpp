#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policy/states/state_set.hpp"

namespace provenn::policy {

/// One way in which a rule goes on: by an outcome, or by ending the run as not safe.
struct Move {
  Expression guard{};  ///< It must hold as well as the rule's guard.
  const jani::Outcome* outcome = nullptr;
  Ending ending = Ending::none;
};

/// A task in one form for the symbolic methods. Each operator is a rule, and so are being unsafe
/// and stalling. The task is violated exactly if a sequence of moves leads to one with an ending.
struct Rule {
  Output output = no_output;  ///< The policy must choose this for the rule to fire.
  Expression guard{};
  std::vector<Move> moves{};
};

std::vector<Rule> rules_of(const SafetyTask& task, Context& context);

/// The bounds on single slots within each rule's guard, laid out so that the few rules that a box
/// may enable are found quickly.
class GuardBounds {
 public:
  GuardBounds(std::span<const Rule> rules, Context& context);

  bool may_hold(std::size_t rule, const Ranges& box) const {
    for (std::size_t i = firsts_[rule]; i < firsts_[rule + 1]; ++i) {
      const auto& [slot, range] = bounds_[i];
      if (box[slot].lower > range.upper || box[slot].upper < range.lower) return false;
    }
    return true;
  }

 private:
  std::vector<std::pair<Slot, Range>> bounds_;
  std::vector<std::size_t> firsts_{0};
};

/// A box around the states that the outcome leads to from a box, where it is no fault.
Ranges image_of(const Ranges& box, const jani::Outcome& outcome, const Ranges& domain);

/// Restricts `source` to the states from which the assignments lead into `target`: the weakest
/// precondition. Returns false if it finds that none is left.
[[nodiscard]] bool restrict_to_preimage(StateSet& source,
                                        std::span<const jani::Assignment> assignments,
                                        const StateSet& target);

}  // namespace provenn::policy
