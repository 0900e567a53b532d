#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "systems/polytope/reachability.hpp"

namespace provenn::systems::polytopes {

/// The sets whose runs are followed already, or will be. A set that one of them contains has no
/// other runs, so it need not be followed.
class Visited {
 public:
  explicit Visited(Reachability& reachability) : reachability_(reachability) {}

  /// Adds the set, unless a recent one contains it. For an unbounded `always` that one may be of
  /// any step, which is how a search can end.
  bool insert(const ReachPolytope& set) { return cover(set) == &set; }
  /// Does the same, and returns the set that covers this one, which is itself if it was added.
  const ReachPolytope* cover(const ReachPolytope& set) {
    const bool steps_differ = reachability_.task().property.last.has_value();
    auto& alike = sets_[{steps_differ ? set.next_step() : 0, set.fixed}];
    for (std::size_t age = 1; age <= std::min(alike.size(), reachability_.remembered_sets());
         ++age) {
      const ReachPolytope& earlier = *alike[alike.size() - age];
      if (contains(earlier.polytope, set.polytope, reachability_.meter())) return &earlier;
    }
    alike.push_back(&set);
    return &set;
  }

 private:
  Reachability& reachability_;
  std::map<std::pair<std::size_t, AbstractState::Pattern>, std::vector<const ReachPolytope*>> sets_;
};

/// Why a method gives up when even its exact polytopes are ambiguous.
inline constexpr const char* ambiguous_polytope =
    "a polytope touches the unsafe states, but no run through it was found to: the property may "
    "hold only just, or the system may not be piecewise linear";

}  // namespace provenn::systems::polytopes
