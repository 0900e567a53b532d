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
  const ReachPolytope* parent = nullptr;
  AbstractState::Pattern fixed;
  StarSet star;
};

/// What one step makes of a set.
struct Expansion {
  /// They cover the next state of every run from the set that could still fail.
  std::vector<Branch> onward{};
  /// It could not be proved that no run from the set fails at this step.
  bool is_ambiguous = false;
  std::optional<Finding> failure{};  ///< A run that fails, replayed.
  bool is_safe_ahead = false;  ///< The look-ahead has proved the set safe, so it has no branches.
};

/// What the polytope methods share: it takes sets through a step, keeps the sets that it has made,
/// and follows a failure back through them to a run.
class Reachability {
 public:
  static constexpr std::size_t every_cut = std::numeric_limits<std::size_t>::max();

  /// `most_cuts` is that of `split_into_stars`.
  Reachability(const Task& task, std::size_t most_cuts = every_cut,
               LookAhead::Strength strength = LookAhead::Strength::plain);
  Reachability(const Reachability&) = delete;
  Reachability& operator=(const Reachability&) = delete;
  ~Reachability() = default;

  const ReachPolytope& origin() const { return sets_.front(); }

  /// Like `expand`, but it leaves no branches if the look-ahead finds the whole future safe.
  Expansion look_and_expand(const ReachPolytope& set);
  /// Does the same for a set that the look-ahead has judged already.
  Expansion expand(const ReachPolytope& set, LookAhead::Outlook outlook);
  /// Takes a set through one step. Failing runs are sought only from a set that is kept, or the
  /// origin.
  Expansion expand(const ReachPolytope& set);

  /// The convex hull of branches with one parent and pattern. Nothing if they are empty.
  const ReachPolytope* keep_hull(std::vector<Branch> branches);
  /// The set must have parents. It stays in its place until `clear`.
  ReachPolytope& keep(ReachPolytope set);
  /// Forgets every set but the origin.
  void clear() { sets_.resize(1); }

  const Task& task() const { return task_; }
  Stepper& stepper() { return stepper_; }
  WorkMeter& meter() { return meter_; }
  UnbranchedSteps& future() { return future_; }
  LookAhead& look_ahead() { return look_ahead_; }
  /// How many recent sets a new one is worth comparing with.
  std::size_t remembered_sets() const;
  std::size_t size() const { return sets_.size() - 1; }
  double work() const { return work_ + stepper_.work() + meter_.work + look_ahead_.work(); }

 private:
  std::vector<Transition> transitions(const ReachPolytope& set);
  std::optional<std::vector<StarSet>> stars(const ReachPolytope& set, const Transition& transition);
  void examine(const ReachPolytope& set, const Transition& failure, Expansion& expansion);
  std::optional<Finding> confirm_from(const ReachPolytope& set, Vector state,
                                      std::vector<Run::Picks> later);

  Task task_;
  std::size_t most_cuts_;
  Stepper stepper_;
  WorkMeter meter_;
  UnbranchedSteps future_;
  LookAhead look_ahead_;
  std::deque<ReachPolytope> sets_;
  std::size_t most_facets_ = 0;
  double work_ = 0;
};

}  // namespace provenn::systems::polytopes
