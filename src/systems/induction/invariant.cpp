#include "systems/induction/invariant.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "systems/induction/attractor.hpp"
#include "systems/induction/closure.hpp"
#include "systems/reach/path_search.hpp"

namespace provenn::systems {
namespace {

class InvariantSynthesis final : public Method {
 public:
  explicit InvariantSynthesis(const Task& task) : task_(task) { closure_.emplace(task, patterns_); }

  Finding turn(double work) override {
    for (double left = work; left > 0;) {
      const double before = spent();
      const bool may_do = check_ ? check(left) : close(left);
      if (is_proved_) {
        return Returning{states_}.holds(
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
  double spent() const { return closure_->work() + (check_ ? check_->work() : 0); }

  bool close(double work) {
    const Closure::Status status = closure_->turn(work);
    if (status != Closure::Status::closed) return status == Closure::Status::open;
    states_ = closure_->states();
    // The closure passes over faults, and the start may have some.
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

  // A grid divides what the first closure spans, or what runs do if that is much less.
  void measure() {
    for (const Patch& patch : states_) {
      widths_.resize(patch.fixed.size());
      for (const Patch::Side& side : patch.sides) {
        widths_[side.pivot] = std::max(widths_[side.pivot], side.range.width());
      }
    }
    Sampler sampler(task_);
    const Attractor runs(task_, sampler, 64);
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
    if (!on_grid_) wants_patterns_ = closure_->has_freed() && patterns_ < most_patterns;
    const auto divides = [](double width) { return width > 1e-100 && width < 1e100; };
    const auto axes = std::ranges::count_if(widths_, divides);
    const bool wants_grid = axes > 0 && axes * (halvings_ + 1) <= most_grid_bits;
    if (!wants_grid && !wants_patterns_) return false;

    check_.reset();
    on_grid_ = wants_grid && (!wants_patterns_ || !on_grid_);
    if (!on_grid_) {
      closure_.emplace(task_, patterns_ *= 8);
      return true;
    }
    ++halvings_;
    std::vector<double> pitches;
    pitches.reserve(widths_.size());
    for (const double width : widths_) {
      pitches.push_back(divides(width) ? std::ldexp(1.0, std::ilogb(width) - halvings_) : infinity);
    }
    closure_.emplace(task_, first_patterns, pitches);
    return true;
  }

  static constexpr std::size_t first_patterns = 128;

  Task task_;
  std::size_t patterns_ = first_patterns;
  std::optional<Closure> closure_;
  StateSet states_;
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

std::unique_ptr<Method> synthesise_invariant(const Task& task) {
  return task.property.last ? nullptr : std::make_unique<InvariantSynthesis>(task);
}

}  // namespace provenn::systems
