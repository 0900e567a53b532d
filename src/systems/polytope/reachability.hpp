#pragma once

#include <cstddef>
#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "systems/polytope/look_ahead.hpp"

namespace provenn::systems::polytopes {

/// The image of one activation pattern of one transition.
struct Branch {
  const ReachSet* parent = nullptr;
  Cell::Pattern fixed;
  Piece piece;
};

/// What one step makes of a set.
struct Expansion {
  /// They cover the next state of every run from the set that could still fail.
  std::vector<Branch> onward{};
  /// It could not be proved that no run from the set fails at this step.
  bool is_ambiguous = false;
  std::optional<Finding> failure{};  ///< A run that does, replayed.
  bool is_safe_ahead = false;        ///< The look-ahead has done away with the branches.
};

/// What the polytope methods share: it takes sets through a step, keeps the sets that it has made,
/// and follows a failure back through them to a run.
class Reachability {
 public:
  static constexpr std::size_t every_cut = std::numeric_limits<std::size_t>::max();

  /// `most_cuts` is that of `split_into_pieces`.
  Reachability(const Task& task, std::size_t most_cuts = every_cut,
               LookAhead::Strength strength = LookAhead::Strength::plain);
  Reachability(const Reachability&) = delete;
  Reachability& operator=(const Reachability&) = delete;
  ~Reachability() = default;

  const ReachSet& origin() const { return sets_.front(); }

  /// Leaves no branches if the look-ahead finds the whole future safe.
  Expansion look_and_expand(const ReachSet& set);
  /// Runs are sought only from a set that is kept, or the origin.
  Expansion expand(const ReachSet& set);

  /// The convex hull of branches with one parent and pattern. Nothing if they are empty.
  const ReachSet* keep_hull(std::vector<Branch> branches);
  /// As `ReachSet::around`.
  ReachSet* keep(Image& image, std::vector<Slab> facets, Cell::Pattern fixed,
                 std::vector<const ReachSet*> parents);
  /// Forgets every set but the origin.
  void clear() { sets_.resize(1); }

  const Task& task() const { return task_; }
  Stepper& stepper() { return stepper_; }
  Meter& meter() { return meter_; }
  Future& future() { return future_; }
  LookAhead& look_ahead() { return look_ahead_; }
  std::size_t size() const { return sets_.size() - 1; }
  double work() const { return work_ + stepper_.work() + meter_.work + look_ahead_.work(); }

 private:
  std::vector<Transition> transitions(const ReachSet& set);
  std::optional<std::vector<Piece>> pieces(const ReachSet& set, const Transition& transition);
  void examine(const ReachSet& set, const Transition& failure, Expansion& expansion);
  std::optional<Finding> confirm_from(const ReachSet& set, Vector state,
                                      std::vector<Run::Picks> later);

  Task task_;
  std::size_t most_cuts_;
  Stepper stepper_;
  Meter meter_;
  Future future_;
  LookAhead look_ahead_;
  std::deque<ReachSet> sets_;
  std::size_t most_facets_ = 0;
  double work_ = 0;
};

}  // namespace provenn::systems::polytopes
