#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "systems/domains/abstract_state.hpp"

// Ways to cover the states of some sets by other sets.
namespace provenn::systems {

/// The coordinate that has the most values among the patterns.
std::size_t most_varied(const std::vector<const AbstractState::Pattern*>& patterns);

/// The sets by pattern. While there are too many patterns, the coordinate with the most values
/// ceases to be fixed, and `has_merged` is set.
std::vector<std::vector<AbstractState>> by_pattern(std::vector<AbstractState> states,
                                                   std::size_t most_patterns, bool& has_merged);

/// Joins sets of one pattern into one, which keeps the symbols that they share.
AbstractState join_all(std::span<AbstractState> states);

/// How closely sets cover the states of a step.
struct Precision {
  std::size_t patterns = 0;  ///< The most that are kept apart.
  /// At 0 there is one set for each pattern. Each further level has finer tiles.
  int level = 0;
};

/// Covers the sets of one step after another by fewer sets. Above level 0 it cuts them to about a
/// *pitch* along each coordinate, and puts a parallelotope, the *tile*, round each cluster of the
/// parts. Small sets keep the relaxations tight, even where the loop stretches the states, and
/// clustering keeps their number from growing with the steps.
class Tiling {
 public:
  explicit Tiling(Precision precision) : precision_(precision) {}

  /// Adds what it spends to `work`.
  std::vector<AbstractState> cover(std::vector<AbstractState> states, double& work,
                                   Context& context);
  int level() const { return precision_.level; }
  /// Whether it has had to merge patterns, so that a higher limit would tell more states apart.
  bool has_merged_patterns() const { return has_merged_patterns_; }

 private:
  Precision precision_;
  std::vector<double> scales_;  // The most that each coordinate has spanned in one step.
  bool has_merged_patterns_ = false;
};

}  // namespace provenn::systems
