#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "systems/reach/start_tree.hpp"
#include "systems/reach/sweep.hpp"

namespace provenn::systems {

/// A sweep from some parts of the start, which are its sources in turn.
struct Probe {
  std::vector<StartTree::Node> parts;
  Sweep sweep;
};

/// The parts into which a claim's runs are cut. A part is a box, whose sides are the start's picks
/// or the sides of an origin, and after those the first choices.
///
/// A part that a probe has not proved is halved across the side that is most to blame for its sets'
/// widths. Once choices are cut the parts multiply fast, so then the sets of gated cells are
/// polynomial. So are those of smooth layers, if the picks are few.
class StartParts {
 public:
  using Node = StartTree::Node;

  /// The claim and the stepper must outlive it.
  StartParts(const Task& task, const Claim& claim, SetStepper& stepper);

  const StartTree& tree() const { return tree_; }
  /// A part whose start may have a fault is left out, and so stays open.
  Probe launch(const std::vector<Node>& parts, const Precision& precision);
  /// A plain probe of one part, whose choices may be cut too, and which finds the blame for halving
  /// it.
  Probe launch_alone(Node node);
  /// Keeps what a probe has proved so far. Returns whether that is any part that was open.
  bool record(const Probe& probe);

  /// Makes sure that the part of such a probe has halves. False if there is nothing to cut.
  bool halve(const Probe& probe);
  /// About this many parts, with all their choices, that hold every start that is not proved.
  std::vector<Node> open_parts(std::size_t count);

  /// For a claim from the start.
  ProvedStarts proved_starts() const;
  /// What it has spent beside the stepper.
  double work() const { return work_; }

 private:
  Successors enter(Node root, std::span<const Interval> shares, Monomials monomials);
  Monomials monomials_for(Node node, std::size_t cut_sides) const;
  bool may_cut(Node root, std::size_t side) const;
  bool halve(Node node, const std::function<double(std::size_t side, double share)>& gain,
             std::size_t sides);

  Task task_;
  const Claim& claim_;
  SetStepper* stepper_;
  StartTree tree_;
  std::size_t start_sides_ = 0;
  std::vector<bool> is_ranged_;  // For each pick of the start, whether it matters and may be cut.
  Vector first_blame_;           // That of the first probe to fail.
  bool has_gates_;
  bool has_smooth_layers_;
  double work_ = 0;
};

}  // namespace provenn::systems
