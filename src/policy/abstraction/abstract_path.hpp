#pragma once

#include <optional>
#include <vector>

#include "policy/abstraction/abstraction.hpp"

namespace provenn::policy {

/// A path from an abstract start state. Its last arc usually has an ending.
struct AbstractPath {
  AbstractStart start{};
  std::vector<Arc> arcs{};
};

/// Follows the marks that the last search left, back from the arc.
AbstractPath path_to(const Arc& last, const std::vector<AbstractStart>& starts);

/// A place where a run cannot follow a path: it has come to `state`, which does not take the arc.
struct Flaw {
  Arc arc{};
  State state{};
  /// A state of the same cell that does, and differs in few slots. Empty if none is known.
  State witness{};
};

/// A run along a path, or else its flaws. After each flaw, the attempt goes on from the witness.
struct Concretisation {
  State start{};  ///< It is empty if no start state was found.
  std::optional<Run> run{};
  std::vector<Flaw> flaws{};
};

Concretisation concretise(Abstraction& abstraction, const AbstractPath& path, Budget& budget);

}  // namespace provenn::policy
