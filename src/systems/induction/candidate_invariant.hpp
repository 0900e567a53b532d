#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "systems/domains/parallelotope.hpp"
#include "systems/step/sampler.hpp"

namespace provenn::systems {

/// Guesses, from sampled runs, the set that a system's runs converge to. Nothing here is proved.
class CandidateInvariant {
 public:
  /// How to draw a parallelotope round some states.
  struct Style {
    /// The sides follow the correlations, as a memory follows what it has seen; else it is a box.
    bool slanted = true;
    /// Each side is at least this wide, as a share of what the coordinate spans in whole runs.
    double thickness = 0;
    /// It reaches beyond the samples by this share of their width.
    double margin = 0.1;
  };

  /// Looks at the second half of runs of this many steps.
  CandidateInvariant(const Task& task, Sampler& sampler, std::size_t horizon);

  /// Returns a parallelotope for each *mode*: each value of the coordinates that are a few whole
  /// numbers.
  Parallelotopes guess(Style style) const;
  /// Enlarges the set so that it covers the abstract state. Returns false if no finite set does.
  bool include(Parallelotopes& set, const AbstractState& state) const;
  /// A state of a run at the last step, if any run gets that far.
  std::optional<AbstractState> settled_state() const;
  /// How far each coordinate ranges in whole runs.
  const std::vector<double>& spans() const { return spans_; }
  /// The steps after which every sampled run stays in the set.
  std::size_t arrival_time(const Parallelotopes& set) const;

 private:
  using Point = std::vector<double>;

  AbstractState::Pattern pattern_of(const Point& point) const;
  Parallelotope enclose(const AbstractState::Pattern& pattern,
                        const std::vector<const Point*>& points, Style style) const;

  std::size_t horizon_;
  std::vector<std::pair<std::size_t, Point>> samples_;  // Each with its step.
  std::vector<bool> is_mode_;
  std::vector<bool> is_constant_;  // For each coordinate, whether no step changes it.
  std::vector<double> spans_;
};

}  // namespace provenn::systems
