#include "systems/induction/methods.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "systems/induction/candidate_invariant.hpp"
#include "systems/reach/flowpipe.hpp"
#include "systems/reach/path_search.hpp"

namespace provenn::systems {
namespace {

// First a set is sought from which every run returns safely. Then two methods race to show that
// every run from the start gets there safely: zonotopes, and an exact search with ever more steps.
// In the set the property's condition always holds, so a run of a bounded property is done with
// once it gets there, or to the end of its window.
class RecurrentSet final : public Method {
 public:
  RecurrentSet(const Task& task, Property lasting)
      : task_(task),
        lasting_(std::move(lasting)),
        unjudged_{.first = std::numeric_limits<std::size_t>::max(), .keep = lasting_.keep},
        sampler_({task.system, task.property.first > 0 ? unjudged_ : lasting_, task.context}),
        horizon_(task.context.parameters().candidate_horizon) {}

  std::optional<ProvedStarts> proved_starts() const override {
    return approach_ ? std::optional(approach_->proved_starts()) : std::nullopt;
  }

  Finding turn(double work) override {
    if (!approach_ && !find_set(work)) {
      return horizon_ > longest ? Finding::gave_up("no set was found that runs return to")
                                : Finding{};
    }
    if (!is_approach_coarse_) {
      const Finding::Kind kind = approach_->turn(work).kind;
      if (kind == Finding::Kind::holds) return conclude(approach_->longest());
      is_approach_coarse_ = kind == Finding::Kind::gave_up;
    }
    if (needs_integrator(task_.system, task_.property))
      return is_approach_coarse_ ? Finding::gave_up("not every run was seen to settle") : Finding{};
    Finding finding = search_->turn(is_approach_coarse_ ? work : work / 16);
    if (finding.kind == Finding::Kind::holds) return conclude(arrival_);
    if (finding.kind != Finding::Kind::gave_up) return finding;
    arrival_ += 2 + arrival_ / 4;
    if (arrival_ > 4 * horizon_ + 50) return Finding::gave_up("not every run was seen to settle");
    search_.emplace(task_, Claim{.steps = arrival_, .target = &set_});
    return {};
  }

 private:
  static constexpr std::size_t longest = 4096;

  Finding conclude(std::size_t arrival) const {
    return RecurrenceCertificate{set_, arrival, return_}.holds(fmt::format(
        "Proved by a recurrent set: every run gets into it{} within {}, and from anywhere in it "
        "returns within {}, all of them safe:{}",
        task_.property.last ? ", or to its last step," : "", counted(arrival, "step"),
        counted(return_, "step"), describe(set_, task_)));
  }

  // Whether every run from the set is proved to return. Runs that end up beside it make it grow.
  bool returns(const CandidateInvariant& candidate, double work) {
    for (int round = 0; round < task_.context.parameters().candidate_growths && work > 0; ++round) {
      Flowpipe flowpipe({task_.system, lasting_, task_.context},
                        {.origin = &set_, .steps = horizon_, .target = &set_});
      const Finding::Kind kind = flowpipe.turn(work).kind;
      return_ = std::max<std::size_t>(flowpipe.longest(), 1);
      if (kind == Finding::Kind::holds) return true;
      is_short_of_work_ |= flowpipe.work() >= work;
      work -= flowpipe.work();
      const Cells strays = flowpipe.take_strays();
      const auto include = [&](const Cell& cell) { return candidate.include(set_, cell.state); };
      if (strays.empty() || !std::ranges::all_of(strays, include)) break;
    }
    return false;
  }

  // Runs are watched for longer once that costs little beside a turn.
  bool find_set(double work) {
    constexpr auto styles =
        std::to_array<CandidateInvariant::Style>({{true, 0.003}, {false, 0.003}, {true, 0.05}});
    const double before = sampler_.work();
    allowed_ += work / 4;
    if (before > allowed_) return false;
    const CandidateInvariant candidate(task_, sampler_, horizon_);
    is_short_of_work_ = false;
    for (const CandidateInvariant::Style style : styles) {
      set_ = candidate.guess(style);
      if (!returns(candidate, work / styles.size())) continue;
      arrival_ = candidate.arrival_time(set_) + 1;
      approach_.emplace(task_, Claim{.steps = 4 * horizon_, .target = &set_});
      search_.emplace(task_, Claim{.steps = arrival_, .target = &set_});
      return true;
    }
    if (!is_short_of_work_ || 64 * (sampler_.work() - before) < work) horizon_ *= 2;
    return false;
  }

  Task task_;
  Property lasting_;
  Property unjudged_;  // Sampled runs go on under it, even if they break the condition before its
                       // window.
  Sampler sampler_;
  double allowed_ = 0;
  std::size_t horizon_;
  bool is_short_of_work_ = false;

  Parallelotopes set_;
  std::size_t return_ = 0;
  std::size_t arrival_ = 0;
  std::optional<Flowpipe> approach_;
  bool is_approach_coarse_ = false;
  std::optional<PathSearch> search_;
};

}  // namespace

std::unique_ptr<Method> recurrent_set(const Task& task) {
  std::optional<Property> lasting = for_ever(task);
  return lasting ? std::make_unique<RecurrentSet>(task, std::move(*lasting)) : nullptr;
}

}  // namespace provenn::systems
