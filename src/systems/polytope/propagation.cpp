#include <fmt/format.h>

#include <deque>
#include <utility>

#include "base/parameters.hpp"
#include "systems/polytope/invariants.hpp"
#include "systems/polytope/methods.hpp"
#include "systems/polytope/visited.hpp"

namespace provenn::systems {
namespace polytopes {
namespace {

class Propagation final : public Method {
 public:
  Propagation(const Task& task, bool learns_invariants)
      : reachability_(task),
        visited_(reachability_),
        invariants_(reachability_),
        learns_invariants_(learns_invariants),
        queue_{&reachability_.origin()} {}

  Finding turn(double work) override {
    allowed_ += work;
    for (; !queue_.empty(); queue_.pop_front()) {
      if (reachability_.work() > allowed_) return {};
      const ReachPolytope& set = *queue_.front();
      if (invariants_.cover(set)) continue;
      Expansion expansion = reachability_.look_and_expand(set);
      if (expansion.failure) return *std::move(expansion.failure);
      is_ambiguous_ |= expansion.is_ambiguous;
      if (expansion.onward.empty() || (may_learn() && invariants_.learn(set))) continue;
      for (Branch& branch : expansion.onward) {
        const ReachPolytope* child = reachability_.keep_hull({std::move(branch)});
        if (child != nullptr && visited_.insert(*child)) queue_.push_back(child);
      }
    }
    if (is_ambiguous_) return Finding::gave_up(ambiguous_polytope);
    return Finding::holds(
        fmt::format("Proved by following every run through {} until its future is safe{}",
                    counted(reachability_.size(), "polytope"), invariants_.describe()));
  }

 private:
  bool may_learn() const {
    const double share = reachability_.task().context.parameters().polytope_invariant_share;
    return learns_invariants_ && invariants_.work() <= share * reachability_.work();
  }

  Reachability reachability_;
  Visited visited_;
  Invariants invariants_;
  bool learns_invariants_;
  std::deque<const ReachPolytope*> queue_;
  bool is_ambiguous_ = false;
  double allowed_ = 0;
};

}  // namespace
}  // namespace polytopes

std::unique_ptr<Method> polytope_propagation(const Task& task) {
  return std::make_unique<polytopes::Propagation>(task, false);
}

std::unique_ptr<Method> polytope_invariants(const Task& task) {
  return std::make_unique<polytopes::Propagation>(task, true);
}

}  // namespace provenn::systems
