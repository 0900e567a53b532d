#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "systems/reach/claim.hpp"
#include "systems/step/unrolling.hpp"

namespace provenn::systems {

/// Decides a claim exactly, by bounded model checking. Each path through the branches of the system
/// is extended a step at a time, with its zonotope. What that leaves open becomes a query on the
/// path's graph. It is complete if the system is piecewise linear.
class PathSearch {
 public:
  PathSearch(const Task& task, const Claim& claim);
  ~PathSearch();
  PathSearch(const PathSearch&) = delete;
  PathSearch& operator=(const PathSearch&) = delete;

  /// `holds` is said of the claim, and has no text. If the claim is false, but the property may not
  /// be, it gives up.
  Finding turn(double work);
  /// It is proved so far that no run fails before this step.
  std::size_t safe_steps() const;
  double work() const { return work_ + stepper_.work(); }

 private:
  struct Node;
  using Path = std::shared_ptr<const Node>;
  struct Open {
    Path path;
    AbstractState state;
    std::size_t step = 0;
  };
  /// What must still be proved: that no run goes along the path, or, if there is an abstract state,
  /// that none does and ends outside the target.
  struct Obligation {
    Path path;
    std::size_t step = 0;
    std::optional<AbstractState> state{};
    double work = 0;
  };
  struct Unrolled {
    Unrolling unrolling;
    std::vector<Unrolling::Leg> legs;
    std::vector<Formula> guards;
  };

  void extend(const Path& path, std::vector<Transition> ways, std::size_t step);
  bool is_worth_following(Open& open, bool has_rivals);
  std::optional<Finding> resolve(Obligation obligation, double work);
  Unrolled unroll(const Path& path) const;

  Task task_;
  Claim claim_;
  Stepper stepper_;
  bool started_ = false;
  std::deque<Open> open_;
  std::deque<Obligation> obligations_;
  std::vector<Obligation> postponed_;
  std::set<std::pair<std::size_t, AbstractState::Pattern>> visited_;
  std::string undecided_;
  std::size_t first_undecided_ = -1;
  double work_ = 0;
  double allowed_ = 0;
};

/// Follows the runs from the start until the property is decided. That proves an unbounded one only
/// if they end, or have finitely many states.
std::unique_ptr<Method> unroll(const Task& task);

}  // namespace provenn::systems
