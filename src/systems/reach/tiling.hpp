#pragma once

#include <cstddef>
#include <vector>

#include "base/context.hpp"
#include "systems/reach/cell.hpp"
#include "systems/reach/features.hpp"

// Ways to cover the states of some sets by other sets.
namespace provenn::systems {

/// The coordinate that has the most values among the patterns.
std::size_t most_varied(const std::vector<const AbstractState::Pattern*>& patterns);

/// How closely cells follow the runs.
struct Precision {
  std::size_t patterns = 0;      ///< The most that are kept apart.
  std::size_t cells = 0;         ///< The most in a step. With none, there is one for each pattern.
  Features* features = nullptr;  ///< A limit on cells needs them.
  std::size_t pieces = 1;        ///< A network is called in this many; see `hybridise`.
  double fineness =
      1;  ///< The finest pitch is this many times finer than would fill a plane with the cells.
};

/// Covers the cells of one step after another by few cells. Cells with different patterns stay
/// apart up to a limit, and past that the coordinate with the most values ceases to be fixed.
///
/// With no limit on the cells, those of a pattern are joined into one. With a limit, cells are cut
/// to about a *pitch*, which keeps the relaxations tight even where the loop stretches the states.
/// Cutting loses nothing, but each merge loses about a pitch. So cells are left to branch until
/// they pass the limit, and only then replaced by far fewer tiles (see `tile`), on as fine a grid
/// as allows that.
class Tiling {
 public:
  Tiling(const Precision& precision, Context& context);

  /// Each set must pass through this before it is covered. Threads may call it at once.
  void prepare(Zonotope& set) const;
  /// The result is tidy. Nothing is returned for cells
  /// that are found empty. It throws `Crowded` if the result would take too much memory.
  Cells cover(Cells cells, std::size_t threads);
  /// Into how many pieces something must be cut that reaches this far to either side of its middle.
  std::size_t pieces_along(const AbstractState::Pattern& pattern, std::span<const double> reach);

  bool has_tiles() const { return precision_.cells > 0; }
  /// Whether it has had to merge patterns, so that a higher limit would tell more states apart.
  bool has_merged_patterns() const { return has_merged_patterns_; }
  /// Whether the limit on cells has ever kept the pitch from being the finest.
  bool has_coarsened() const { return has_coarsened_; }
  double work() const { return work_; }

 private:
  std::vector<Cells> by_pattern(Cells cells);
  bool cut_cells(Cells& cells);
  Cell join_group(Cells group);
  Cells tile_groups(std::vector<Cells> groups, std::size_t threads);

  Precision precision_;
  Context& context_;
  double finest_pitch_;
  double pitch_;
  bool has_coarsened_ = false;
  bool has_cut_ = false;
  bool has_merged_patterns_ = false;
  double work_ = 0;
};

/// Thrown where the cells of one step would take more than a few hundred megabytes.
class Crowded : public std::exception {};

/// Throws `Crowded` if so many cells like this one are too many.
void check_crowding(std::size_t count, const Cell& cell);

}  // namespace provenn::systems
