#pragma once

#include <optional>
#include <vector>

#include "bounds/incremental_bounds.hpp"
#include "policy/states/state_set.hpp"

namespace provenn::policy {

/// An output that may be allowed somewhere in a box. Where it is, the chosen one must beat it.
struct Rival {
  Output output = 0;
  bool always_allowed = true;
};
using Rivals = std::vector<Rival>;
Rivals rivals_on(const SafetyTask& task, const Ranges& box, Output chosen);

/// Bounds each rival's lead over an output, by one pass of CROWN. That refutes most sets for far
/// less than a query to the engine costs, since the network is condensed only once, by the scorer,
/// and is narrowed from there. It is for one thread.
class RivalBounds {
 public:
  explicit RivalBounds(const SafetyTask& task) : task_(task) {}

  /// Promises that the sets to come lie in the box, so that they can share its neurons' bounds.
  void focus(const Ranges& box) { next_focus_ = box; }
  /// Removes states in which the policy cannot choose the output. Returns false if none is left.
  [[nodiscard]] bool tighten(StateSet& set, Output output, Budget& budget);

 private:
  bool narrow(const Skeleton& parent, const Ranges& box, Skeleton& child, Budget& budget);

  const SafetyTask& task_;
  IncrementalBounds incremental_;
  Crown crown_;
  std::optional<Ranges> next_focus_;  // Most series need no bounds, so the first set narrows to it.
  bool has_focus_ = false;
  Skeleton focused_;
  Skeleton narrowed_;
};

}  // namespace provenn::policy
