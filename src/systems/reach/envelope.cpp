#include "systems/reach/envelope.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "systems/reach/tiling.hpp"
#include "systems/step/set_stepper.hpp"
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
      : task_{gauged, gauged.properties[0], context},
        slots_(relevant_slots(gauged, task_.property)),
        stepper_(task_, slots_),
        gauges_(gauges),
        size_(slots_.size() - gauges),
        most_work_(most_work) {}

  // As in a flowpipe, finer tiles suit few coordinates, and halves of the start set suit many.
  void run(std::size_t last_step, Envelope& envelope) {
    Context& context = task_.context;
    const Parameters& parameters = context.parameters();
    Cells start;
    for (AbstractState& state : stepper_.start().onward)
      start.push_back(without_gauges(std::move(state)));
    std::vector<Cells> halves{start};
    const Tiling plain({parameters.reach_patterns}, context);
    sweep(halves, plain, last_step, envelope);
    if (is_exact_ || !has_work()) return;
    Features features(task_, {slots_.begin(), slots_.end() - static_cast<std::ptrdiff_t>(gauges_)});
    for (int level = 1; level <= 8 && has_work(); ++level) {
      const bool is_halved = halve(halves);
      if (is_halved && halve(halves)) sweep(halves, plain, last_step, envelope);
      sweep({start},
            Tiling({parameters.reach_patterns << level, std::size_t{16} << 2 * level, &features},
                   context),
            last_step, envelope);
    }
  }

 private:
  bool has_work() const { return work_ + stepper_.work() < most_work_; }

  Cell without_gauges(AbstractState state) const {
    state.fixed.resize(size_);
    state.bounds.rows.resize(size_);
    state.bounds.tidy();
    return {std::move(state)};
  }

  /// Cuts every set across its largest symbol. False if none has any.
  static bool halve(std::vector<Cells>& parts) {
    std::vector<Cells> halves(2 * parts.size());
    bool has_cut = false;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      for (const auto& [state, sources] : parts[i]) {
        std::vector<double> sizes(state.bounds.symbols + 1);
        for (const AffineForm& row : state.bounds.rows) {
          for (std::size_t j = 0; j < row.weights.size(); ++j) sizes[j] += std::abs(row.weights[j]);
        }
        const auto largest = std::ranges::max_element(sizes);
        has_cut |= *largest > 1e-12;
        if (*largest <= 1e-12) halves[2 * i].push_back({state});
        for (int side = 0; side < 2 && *largest > 1e-12; ++side) {
          auto half = state.bounds.half(largest - sizes.begin(), 2 * side - 1);
          if (half) halves[2 * i + side].push_back({{state.fixed, std::move(*half)}});
        }
      }
    }
    std::erase_if(halves, [](const Cells& cells) { return cells.empty(); });
    parts = std::move(halves);
    return has_cut;
  }

  /// Moves some cells on by a step, and widens `ranges` to what it sees. False if the work runs
  /// out.
  bool move(Cells& cells, Tiling& tiling, std::size_t step, std::vector<Interval>& ranges) {
    const double before = tiling.work();
    Cells covering = tiling.cover(std::exchange(cells, {}), 1);
    work_ += tiling.work() - before;
    for (auto& [state, sources] : covering) {
      is_exact_ &= !tiling.has_merged_patterns() && state.is_point();
      if (!has_work()) return false;
      state.fixed.resize(size_ + gauges_, Rational());
      state.bounds.rows.resize(size_ + gauges_, AffineForm::any_in({}));
      for (AbstractState& next : stepper_.step(state, step).onward) {
        if (!next.bounds.tighten()) continue;
        for (std::size_t i = 0; i < gauges_; ++i)
          ranges[i] = hull(ranges[i], next.bounds.rows[size_ + i].range);
        cells.push_back(without_gauges(std::move(next)));
      }
    }
    return true;
  }

  void sweep(std::vector<Cells> parts, Tiling tiling, std::size_t last_step, Envelope& envelope) {
    const auto is_vast = [](const Cell& cell) {
      return std::ranges::any_of(cell.state.bounds.box(),
                                 [](Interval x) { return x.magnitude() > 1e30; });
    };
    for (std::size_t step = 0; step <= last_step; ++step) {
      std::vector<Interval> ranges(gauges_, {infinity, -infinity});
      for (Cells& cells : parts) {
        if (std::ranges::any_of(cells, is_vast) || !move(cells, tiling, step, ranges)) return;
      }
      if (ranges[0].empty()) return;
      if (step == envelope.size()) envelope.push_back(ranges);
      for (std::size_t i = 0; i < gauges_; ++i) {
        envelope[step][i] = intersect(envelope[step][i], ranges[i]);
      }
    }
  }

  Task task_;
  std::vector<std::size_t> slots_;
  SetStepper stepper_;
  std::size_t gauges_;  // The number of last coordinates, which matter only straight after a step.
  std::size_t size_;    // The number of other coordinates.
  double most_work_;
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
  } catch (const Crowded&) {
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
