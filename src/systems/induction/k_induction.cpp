#include "systems/induction/methods.hpp"

#include <fmt/core.h>

#include "base/parameters.hpp"
#include "systems/induction/widening_fixpoint.hpp"
#include "systems/reach/path_search.hpp"

namespace provenn::systems {
namespace {

// The k safe steps may begin anywhere in a fixpoint, which every run stays in until it first fails.
// A first failure before step k contradicts the base case, and a later one the inductive step.
class KInduction final : public Method {
 public:
  KInduction(const Task& task, std::size_t deepest)
      : task_(task),
        deepest_(deepest),
        fixpoint_(task, task.context.parameters().fixpoint_patterns) {}

  Finding turn(double work) override {
    if (!search_) {
      const WideningFixpoint::Status status = fixpoint_.turn(work);
      if (status == WideningFixpoint::Status::open) return {};
      if (status != WideningFixpoint::Status::closed)
        return Finding::gave_up("the states have no bounds");
      states_ = fixpoint_.invariant();
      search_.emplace(task_, Claim{.steps = k_});
    }
    for (double left = work; left > 0;) {
      const double before = search_->work();
      Finding finding = search_->turn(left);
      left -= search_->work() - before + 1e5;
      if (finding.kind == Finding::Kind::open) break;
      if (!has_base_) {
        if (finding.kind != Finding::Kind::holds) return finding;
        search_.emplace(task_, Claim{.origin = &states_, .steps = k_ + 1, .assumed = k_});
      } else if (finding.kind == Finding::Kind::holds) {
        return RecurrenceCertificate{.set = states_, .assumed = k_}.holds(argument());
      } else if (k_ >= deepest_) {
        return Finding::gave_up(fmt::format(
            "after {} that {} safe, the next need not be, though no run from the start may show it",
            counted(k_, "step"), k_ == 1 ? "is" : "are"));
      } else {
        k_ += 1 + k_ / task_.context.parameters().k_induction_growth_divisor;
        search_.emplace(task_, Claim{.steps = k_});
      }
      has_base_ = !has_base_;
    }
    return {};
  }

 private:
  std::string argument() const {
    return fmt::format(
        "Proved by {}induction: the first {} safe, and so is the step after {}, from this "
        "invariant:{}",
        k_ == 1 ? "" : fmt::format("{}-", k_),
        k_ == 1 ? "step is" : fmt::format("{} steps are", k_),
        k_ == 1 ? "a safe one" : fmt::format("any {} safe ones", k_), describe(states_, task_));
  }

  Task task_;
  std::size_t deepest_;
  WideningFixpoint fixpoint_;
  Parallelotopes states_;
  std::size_t k_ = 1;
  bool has_base_ = false;
  std::optional<PathSearch> search_;
};

}  // namespace

std::unique_ptr<Method> k_induction(const Task& task) {
  return task.property.last ? nullptr : std::make_unique<KInduction>(task, 1000);
}

std::unique_ptr<Method> induction(const Task& task) {
  return task.property.last ? nullptr : std::make_unique<KInduction>(task, 1);
}

}  // namespace provenn::systems
