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

/// A box around the states that the outcome leads to from a box, where it is no fault.
Ranges image_of(const Ranges& box, const jani::Outcome& outcome, const Ranges& domain);

/// Restricts `source` to the states from which the assignments lead into `target`: the weakest
/// precondition. Returns false if it finds that none is left.
[[nodiscard]] bool restrict_to_preimage(StateSet& source,
                                        std::span<const jani::Assignment> assignments,
                                        const StateSet& target);

}  // namespace provenn::policy
