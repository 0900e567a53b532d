#pragma once

#include <cstddef>
#include <vector>

#include "systems/domains/state_set.hpp"
#include "systems/step/sampler.hpp"

namespace provenn::systems {

/// Guesses, from sampled runs, the set in which a system's runs settle.
class Attractor {
 public:
  /// How to draw a patch round some states.
  struct Style {
    /// The sides follow the correlations, as a memory follows what it has seen; else it is a box.
    bool slanted = true;
    /// Each side is at least this wide, as a share of what the coordinate spans in whole runs.
    double thickness = 0;
    /// It reaches beyond the samples by this share of their width.
    double margin = 0.1;
  };

  /// Looks at the second half of runs of this many steps.
  Attractor(const Task& task, Sampler& sampler, std::size_t horizon);

  /// A patch for each value of the coordinates that are whole numbers.
  StateSet guess(Style style) const;
  /// Makes room for a cell. False if there is no way to.
  bool include(StateSet& set, const Cell& cell) const;
  /// How far each coordinate ranges in whole runs.
  const std::vector<double>& spans() const { return spans_; }
  /// The steps after which every sampled run stays in the set.
  std::size_t settling_time(const StateSet& set) const;

 private:
  using Point = std::vector<double>;

  Cell::Pattern pattern_of(const Point& point) const;
  Patch enclose(const Cell::Pattern& pattern, const std::vector<const Point*>& points,
                Style style) const;

  std::size_t horizon_;
  std::vector<std::pair<std::size_t, Point>> samples_;  // Each with its step.
  std::vector<bool> is_mode_;
  std::vector<bool> is_constant_;
  std::vector<double> spans_;
};

}  // namespace provenn::systems
