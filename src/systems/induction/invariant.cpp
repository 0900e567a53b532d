#include "systems/induction/methods.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "systems/induction/candidate_invariant.hpp"
#include "systems/induction/widening_fixpoint.hpp"
#include "systems/reach/path_search.hpp"

namespace provenn::systems {
namespace {

// The fixpoint contains every run until it first fails. So it remains to show that the start has no
// fault, and that no run fails in one step from the fixpoint. An exact search shows both.
class InvariantSynthesis final : public Method {
 public:
  InvariantSynthesis(const Task& task, Property lasting)
      : lasting_(std::move(lasting)),
        task_{task.system, lasting_, task.context},
        patterns_(task.context.parameters().fixpoint_patterns) {
    fixpoint_.emplace(task_, patterns_);
  }

  Finding turn(double work) override {
    for (double left = work; left > 0;) {
      const double before = spent();
      const bool may_do = check_ ? check(left) : close(left);
      if (is_proved_) {
        return RecurrenceCertificate{states_}.holds(
            "Proved by an invariant, which holds the start, maps into itself and is safe:" +
            describe(states_, task_));
      }
      left -= spent() - before + 1e5;
      if (!may_do && !refine())
        return Finding::gave_up("no union of boxes was found that is an invariant");
    }
    return {};
  }

 private:
  double spent() const { return fixpoint_->work() + (check_ ? check_->work() : 0); }

  bool close(double work) {
    const WideningFixpoint::Status status = fixpoint_->turn(work);
    if (status != WideningFixpoint::Status::closed) return status == WideningFixpoint::Status::open;
    states_ = fixpoint_->invariant();
    check_.emplace(task_, Claim{.steps = 0});
    has_checked_start_ = false;
    return true;
  }

  bool check(double work) {
    const Finding::Kind kind = check_->turn(work).kind;
    if (kind != Finding::Kind::holds) return kind == Finding::Kind::open;
    is_proved_ = std::exchange(has_checked_start_, true);
    if (!is_proved_) check_.emplace(task_, Claim{.origin = &states_, .steps = 1});
    return true;
  }

  // A grid divides what the first fixpoint spans, or what runs do if that is much less.
  void measure() {
    for (const Parallelotope& parallelotope : states_) {
      widths_.resize(parallelotope.fixed.size());
      for (const Parallelotope::Side& side : parallelotope.sides) {
        widths_[side.pivot] = std::max(widths_[side.pivot], side.range.width());
      }
    }
    Sampler sampler(task_);
    const CandidateInvariant runs(task_, sampler, task_.context.parameters().candidate_horizon);
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      const bool is_still = runs.spans()[i] <= 1e-6;
      widths_[i] = is_still ? 0 : std::min(widths_[i], 2 * runs.spans()[i]);
    }
  }

  // Grids and more patterns take turns, while either can tell more states apart.
  bool refine() {
    constexpr std::size_t most_patterns = 200'000;
    constexpr int most_grid_bits = 24;
    if (attempts_++ == 0) measure();
    if (!on_grid_) wants_patterns_ = fixpoint_->has_merged_patterns() && patterns_ < most_patterns;
    const auto divides = [](double width) { return width > 1e-100 && width < 1e100; };
    const auto axes = std::ranges::count_if(widths_, divides);
    const bool wants_grid = axes > 0 && axes * (halvings_ + 1) <= most_grid_bits;
    if (!wants_grid && !wants_patterns_) return false;

    check_.reset();
    on_grid_ = wants_grid && (!wants_patterns_ || !on_grid_);
    if (!on_grid_) {
      fixpoint_.emplace(task_, patterns_ *= 8);
      return true;
    }
    ++halvings_;
    std::vector<double> pitches;
    pitches.reserve(widths_.size());
    for (const double width : widths_) {
      pitches.push_back(divides(width) ? std::ldexp(1.0, std::ilogb(width) - halvings_) : infinity);
    }
    fixpoint_.emplace(task_, task_.context.parameters().fixpoint_patterns, pitches);
    return true;
  }

  Property lasting_;
  Task task_;
  std::size_t patterns_;
  std::optional<WideningFixpoint> fixpoint_;
  Parallelotopes states_;
  std::optional<PathSearch> check_;
  bool has_checked_start_ = false;
  bool is_proved_ = false;

  int attempts_ = 0;
  std::vector<double> widths_;
  int halvings_ = 0;
  bool on_grid_ = false;
  bool wants_patterns_ = false;
};

}  // namespace

std::optional<Property> for_ever(const Task& task) {
  const auto& [system, property, context] = task;
  if (!property.last) return property;
  const auto& clock = system.clock;
  const bool counts = clock && !clock->limit &&
                      std::ranges::binary_search(relevant_slots(system, property), clock->slot);
  if (property.goal || counts) return std::nullopt;
  return Property{.name = property.name, .keep = property.keep};
}

std::unique_ptr<Method> synthesise_invariant(const Task& task) {
  std::optional<Property> lasting = for_ever(task);
  return lasting ? std::make_unique<InvariantSynthesis>(task, std::move(*lasting)) : nullptr;
}

}  // namespace provenn::systems
