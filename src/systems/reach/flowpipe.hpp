#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "systems/reach/reach_set.hpp"

namespace provenn::systems {

/// Proves a claim by reachability, and refutes nothing. If plain zonotopes are too coarse, two ways
/// of refining them take turns: ever finer tiles, which suit few coordinates, and subdivision,
/// which follows each half of a set alone and so never has to wrap one. Either covers all the runs
/// by itself, so the first to succeed proves the claim.
class Flowpipe {
 public:
  Flowpipe(const Task& task, const Claim& claim);

  /// `holds` is said of the claim, and has no text.
  Finding turn(double work);
  double work() const { return work_ + stepper_.work(); }
  /// Whether it is still following the plain zonotopes, with no refinement.
  bool is_plain() const { return precision_.level == 0 && (tiled_ || !started_); }
  /// The most steps that the proof followed any run.
  std::size_t longest() const { return longest_; }
  /// The abstract states that were last found outside the target when the steps ran out.
  const std::vector<AbstractState>& strays() const { return strays_; }

 private:
  /// A part of the subdivision.
  struct Part {
    AbstractState state;
    std::size_t step = 0;
    double finest = 0;  // No symbol is halved that is smaller, as a share of the scales.
  };

  bool begin();
  ReachSet::Status move(ReachSet& reach_set);
  bool tile_on();
  bool subdivide_on();
  bool replace(Part part);
  void back_off();

  Task task_;
  Claim claim_;
  Stepper stepper_;
  bool started_ = false;
  std::vector<AbstractState> origins_;
  std::vector<AbstractState> strays_;
  std::size_t longest_ = 0;
  double work_ = 0;

  Precision precision_;
  std::optional<ReachSet> tiled_;
  double lead_ = 0;  // How much more work the tiles have had.

  std::vector<Part> parts_;
  std::optional<ReachSet> probe_;  // It follows the last part.
  std::vector<double> scales_;
  Part root_;                    // The last part that was stepped from step 0.
  std::size_t before_root_ = 0;  // The number of parts that do not come from it.
};

/// A flowpipe from the start, for a bounded property.
std::unique_ptr<Method> reach(const Task& task);

}  // namespace provenn::systems
