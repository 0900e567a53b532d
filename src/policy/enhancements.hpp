#pragma once

#include <string_view>

namespace provenn::policy {

/// Ways to avoid or to speed up the exact test of a transition (Vinzent, Steinmetz and Hoffmann
/// 2022). None changes the abstraction.
struct Enhancements {
  /// Test an action's selection, an operator, and a transition without the policy, each alone.
  bool necessary_conditions = true;
  /// Bound the network over the reals.
  bool relaxation = true;
  /// Branch between integers until the relaxation decides.
  bool branch_and_bound = true;
  /// Give Z3 only the case that a stable ReLU takes.
  bool activation_fixing = true;
  bool attacks = true;
  bool parallel = true;
  /// Keep witnesses, neuron bounds and Z3's state between the tests of one abstract state.
  bool incremental = true;
};

/// Returns all enhancements but those in a list with commas, such as `attacks,branch-and-bound`, or
/// `all`. Throws `InputError` for an unknown name.
Enhancements enhancements_without(std::string_view names);

}  // namespace provenn::policy
