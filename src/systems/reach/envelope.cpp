#include "systems/reach/envelope.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/parameters.hpp"
#include "systems/reach/tiling.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

// The stepper bounds only next states, and only the slots that a property reads. So each watched
// expression becomes the next value of a new slot, its *gauge*, and the only property reads those
// slots but never comes into force. A fault of `next` must not hide the step before it, so those
// checks go, which can only add runs.
System with_gauges(System system, const Ids& watched) {
  const Id zero = system.add({.op = Op::constant, .numbers = {0}, .nearest = {0}});
  Condition reading{.truth = system.falsehood};
  for (const Id id : watched) {
    system.step.next.push_back(is_truth(system.expressions[id].op)
                                   ? system.add({.op = Op::indicator, .operands = {id}})
                                   : id);
    system.start.next.push_back(zero);
    reading.checks.push_back(
        {.condition = system.add({.op = Op::state, .index = system.slots.size()})});
    system.slots.emplace_back();
  }
  system.step.late_checks.clear();
  system.properties = {{.first = std::numeric_limits<std::size_t>::max(), .keep = reading}};
  return system;
}

/// Each sweep encloses all runs, so the envelope is the intersection of the sweeps.
class Sweeper {
 public:
  Sweeper(const System& gauged, std::size_t gauges, double most_work, Context& context)
      : stepper_({gauged, gauged.properties[0], context}, {.most_integers = 256}),
        gauges_(gauges),
        size_(stepper_.slots().size() - gauges),
        most_work_(most_work),
        context_(context) {}

  // As in a flowpipe, finer tiles suit few coordinates, and halves of the start set suit many.
  void run(std::size_t last_step, Envelope& envelope) {
    States start;
    for (Transition& way : stepper_.start()) {
      if (way.end == Transition::End::onward) start.push_back(without_gauges(std::move(way.after)));
    }
    std::vector<States> halves{start};
    sweep(halves, 0, last_step, envelope);
    for (int level = 1; level <= 8 && has_work() && !is_exact_; ++level) {
      const bool is_halved = halve(halves);
      if (is_halved && halve(halves)) sweep(halves, 0, last_step, envelope);
      if (size_ <= 6) sweep({start}, 2 * level - 1, last_step, envelope);
    }
  }

 private:
  using States = std::vector<AbstractState>;

  bool has_work() const { return work_ + stepper_.work() < most_work_; }

  AbstractState without_gauges(AbstractState state) const {
    state.fixed.resize(size_);
    state.bounds.rows.resize(size_);
    return state;
  }

  /// Cuts every set across its largest symbol. False if none has any.
  static bool halve(std::vector<States>& reach_sets) {
    std::vector<States> halves(2 * reach_sets.size());
    bool has_cut = false;
    for (std::size_t i = 0; i < reach_sets.size(); ++i) {
      for (const AbstractState& state : reach_sets[i]) {
        std::vector<double> sizes(state.bounds.symbols + 1);
        for (const AffineForm& row : state.bounds.rows) {
          for (std::size_t j = 0; j < row.weights.size(); ++j) sizes[j] += std::abs(row.weights[j]);
        }
        const auto largest = std::ranges::max_element(sizes);
        has_cut |= *largest > 1e-12;
        if (*largest <= 1e-12) halves[2 * i].push_back(state);
        for (int side = 0; side < 2 && *largest > 1e-12; ++side) {
          auto half = state.bounds.half(largest - sizes.begin(), 2 * side - 1);
          if (half) halves[2 * i + side].push_back({state.fixed, std::move(*half)});
        }
      }
    }
    std::erase_if(halves, [](const States& reach_set) { return reach_set.empty(); });
    reach_sets = std::move(halves);
    return has_cut;
  }

  /// Moves a reach set on by a step, and widens `ranges` to what it sees. False if the work runs
  /// out.
  bool move(States& reach_set, Tiling& tiling, std::size_t step, std::vector<Interval>& ranges) {
    for (AbstractState& state : tiling.cover(std::exchange(reach_set, {}), work_, context_)) {
      is_exact_ &= !tiling.has_merged_patterns() && state.is_point();
      if (!has_work()) return false;
      state.fixed.resize(size_ + gauges_, Rational());
      state.bounds.rows.resize(size_ + gauges_, AffineForm::any_in({}));
      for (Transition& way : stepper_.step(state, step)) {
        if (way.end != Transition::End::onward) continue;
        const Zonotope& set = way.after.bounds;
        work_ += 1e4 + 300 * static_cast<double>(set.rows.size() * set.symbols);
        for (std::size_t i = 0; i < gauges_; ++i)
          ranges[i] = hull(ranges[i], set.rows[size_ + i].range);
        reach_set.push_back(without_gauges(std::move(way.after)));
      }
    }
    return true;
  }

  void sweep(std::vector<States> reach_sets, int level, std::size_t last_step, Envelope& envelope) {
    const auto is_vast = [](const AbstractState& state) {
      return std::ranges::any_of(state.bounds.box(),
                                 [](Interval x) { return x.magnitude() > 1e30; });
    };
    Tiling tiling({context_.parameters().reach_patterns << level / 2, level});
    for (std::size_t step = 0; step <= last_step; ++step) {
      std::vector<Interval> ranges(gauges_, {infinity, -infinity});
      for (States& reach_set : reach_sets) {
        if (std::ranges::any_of(reach_set, is_vast) || !move(reach_set, tiling, step, ranges))
          return;
      }
      if (ranges[0].empty()) return;
      if (step == envelope.size()) envelope.push_back(ranges);
      for (std::size_t i = 0; i < gauges_; ++i) {
        envelope[step][i] = intersect(envelope[step][i], ranges[i]);
      }
    }
  }

  Stepper stepper_;
  std::size_t gauges_;  // The number of last coordinates, which matter only straight after a step.
  std::size_t size_;    // The number of other coordinates.
  double most_work_;
  Context& context_;
  double work_ = 0;
  bool is_exact_ = true;  // Every set so far was a single state.
};

}  // namespace

Envelope enclose_runs(const System& system, const Ids& watched, std::size_t last_step, double work,
                      Context& context) {
  Envelope envelope;
  if (watched.empty()) return envelope;
  const System gauged = with_gauges(system, watched);
  try {
    Sweeper(gauged, watched.size(), work, context).run(last_step, envelope);
  } catch (const TooManyCases&) {
    context.count("unfinished envelopes");
  } catch (const Stopped&) {
    context.count("unfinished envelopes");
  }
  // Sweeps that disagree show that no run has such a step.
  const auto is_void = [](const auto& ranges) {
    return std::ranges::any_of(ranges, &Interval::empty);
  };
  envelope.erase(std::ranges::find_if(envelope, is_void), envelope.end());
  return envelope;
}

}  // namespace provenn::systems
