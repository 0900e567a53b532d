#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/parameters.hpp"
#include "systems/polytope/methods.hpp"
#include "systems/polytope/visited.hpp"

namespace provenn::systems {
namespace polytopes {
namespace {

using Layer = std::vector<const ReachPolytope*>;

// An exact polytope is propagated exactly until a step has more polytopes than the threshold. Each
// of those goes on as hulls, and is taken up again exactly if they turn out ambiguous. A hull
// contains the images that it joins, so a polytope whose hulls are all safe is safe.
class Cegar final : public Method {
 public:
  explicit Cegar(const Task& task)
      : parameters_(task.context.parameters()),
        reachability_(task),
        visited_(reachability_),
        refinements_{&reachability_.origin()} {}

  Finding turn(double work) override {
    allowed_ += work;
    while (!failure_ && reachability_.work() <= allowed_) {
      if (exact_.size() > parameters_.polytope_join_threshold) {
        for (const ReachPolytope* set : std::exchange(exact_, {})) abstract(*set);
      } else if (!exact_.empty()) {
        advance_exactly();
      } else if (!refinements_.empty()) {
        exact_ = {refinements_.front()};
        refinements_.pop_front();
      } else if (is_ambiguous_) {
        return Finding::gave_up(ambiguous_polytope);
      } else {
        return Finding::holds(fmt::format(
            "Proved by following every run through {}, exact or joined, until its future is safe.",
            counted(reachability_.size(), "polytope")));
      }
    }
    return failure_.value_or(Finding{});
  }

 private:
  Expansion expand(const ReachPolytope& set) {
    if (failure_) return {};
    Expansion expansion = reachability_.look_and_expand(set);
    failure_ = std::move(expansion.failure);
    return expansion;
  }

  void advance_exactly() {
    for (const ReachPolytope* set : std::exchange(exact_, {})) {
      Expansion expansion = expand(*set);
      is_ambiguous_ |= expansion.is_ambiguous;
      for (Branch& branch : expansion.onward) {
        const ReachPolytope* child = reachability_.keep_hull({std::move(branch)});
        if (child != nullptr && visited_.insert(*child)) exact_.push_back(child);
      }
    }
  }

  void abstract(const ReachPolytope& precise) {
    if (hulls_are_safe(precise)) return;
    reachability_.task().context.count("refinements");
    refinements_.push_back(&precise);
  }

  // Siblings whose discrete states differ are not joined: their hull would hold states of neither.
  bool hulls_are_safe(const ReachPolytope& precise) {
    Visited hulls(reachability_);
    Layer layer{&precise};
    for (std::size_t depth = 0; !layer.empty(); ++depth) {
      if (depth == parameters_.polytope_hull_steps && !reachability_.task().property.last)
        return false;
      for (const ReachPolytope* set : std::exchange(layer, {})) {
        Expansion expansion = expand(*set);
        if (expansion.is_ambiguous) return false;
        std::map<AbstractState::Pattern, std::vector<Branch>> siblings;
        for (Branch& branch : expansion.onward) {
          std::vector<Branch>& alike = siblings[branch.fixed];
          alike.push_back(std::move(branch));
        }
        for (auto& [fixed, branches] : siblings) {
          reachability_.task().context.count("hulls", branches.size() > 1 ? 1 : 0);
          const ReachPolytope* hull = reachability_.keep_hull(std::move(branches));
          if (hull != nullptr && hulls.insert(*hull)) layer.push_back(hull);
        }
      }
    }
    return true;
  }

  const Parameters& parameters_;
  Reachability reachability_;
  Visited visited_;
  Layer exact_;
  std::deque<const ReachPolytope*> refinements_;
  std::optional<Finding> failure_;
  bool is_ambiguous_ = false;
  double allowed_ = 0;
};

}  // namespace
}  // namespace polytopes

std::unique_ptr<Method> polytope_cegar(const Task& task) {
  return std::make_unique<polytopes::Cegar>(task);
}

}  // namespace provenn::systems
