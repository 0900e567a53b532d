#include "systems/reach/envelope.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "systems/flow/excerpt.hpp"
#include "systems/reach/tiling.hpp"
#include "systems/step/set_stepper.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

using Rows = Envelope::Rows;

// The held values of a moving part become further inputs of the flow, which its rates ignore, so
// that each Taylor model has them too. The result is where the flow takes the first moving slot. A
// gauge of that makes the flow run even where `next` has a closed form, and tells if it is lost.
Id carry_through_flow(System& system, const Ids& held) {
  Expression flow = system.expressions[system.flow.solution];
  flow.operands.insert(flow.operands.end(), held.begin(), held.end());
  system.flow.solution = system.add(std::move(flow));
  const auto arrival = [&](std::size_t index) {
    return system.add({.op = Op::arrival, .operands = {system.flow.solution}, .index = index});
  };
  for (std::size_t i = 0; i < system.flow.slots.size(); ++i) {
    Id& next = system.step.next[system.flow.slots[i]];
    if (system.expressions[next].op == Op::arrival) next = arrival(i);
  }
  return arrival(0);
}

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

/// Each sweep encloses all runs, so the envelope is the intersection of the sweeps. The row of a
/// step has a range for each gauge at its beginning, and then the same for each slice.
class Sweeper {
 public:
  Sweeper(const System& gauged, std::size_t gauges, const MovingPart& moving, std::size_t slices,
          double most_work, Context& context)
      : task_{gauged, gauged.properties[0], context},
        slots_(relevant_slots(gauged, task_.property)),
        stepper_(task_, slots_),
        gauges_(gauges),
        size_(slots_.size() - gauges),
        moving_(moving),
        slices_(slices),
        most_work_(most_work) {
    if (!moving.places.empty())
      stepper_.flow().observe = [this](TaylorModel& model) { slice(model); };
  }

  // As in a flowpipe, finer tiles suit few coordinates, and halves of the start set suit many.
  void run(std::size_t last_step, Rows& envelope) {
    Context& context = task_.context;
    const Parameters& parameters = context.parameters();
    Cells start;
    for (AbstractState& state : stepper_.start().onward)
      start.push_back(without_gauges(std::move(state)));
    std::vector<Cells> halves{start};
    const Tiling plain({parameters.reach_patterns}, context);
    sweep(halves, plain, last_step, envelope);
    if (is_exact_ || !has_work()) return;
    const std::unique_ptr<Features> features = find_features(last_step, envelope);
    for (int level = 1; level <= 8 && has_work(); ++level) {
      const bool is_halved = halve(halves);
      if (is_halved && halve(halves)) sweep(halves, plain, last_step, envelope);
      if (!features) continue;
      sweep(
          {start},
          Tiling({parameters.reach_patterns << level, std::size_t{16} << 2 * level, features.get()},
                 context),
          last_step, envelope);
    }
  }

 private:
  bool has_work() const { return work_ + stepper_.work() < most_work_; }

  /// Features come from sampled runs, which no budget stops. So where those solve equations they
  /// end with the picture, and there are none unless the first sweep has found the equations easy.
  std::unique_ptr<Features> find_features(std::size_t last_step, const Rows& envelope) {
    const std::vector<std::size_t> own(slots_.begin(),
                                       slots_.end() - static_cast<std::ptrdiff_t>(gauges_));
    if (!needs_integrator(task_.system, task_.property))
      return std::make_unique<Features>(task_, own);
    if (envelope.size() <= last_step || stepper_.work() > most_work_ / 16) return nullptr;
    Property bounded = task_.property;
    bounded.last = last_step;
    auto features = std::make_unique<Features>(Task{task_.system, bounded, task_.context}, own);
    work_ += features->work();
    return features;
  }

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

  Interval& within(std::size_t slice, std::size_t gauge) {
    return ranges_[(1 + slice) * gauges_ + gauge];
  }

  /// Widens each slice by the part of a segment that lies in it. The segments of a flow that is not
  /// lost cover its step, and every way through the step has a flow, so no solution is missed.
  void slice(TaylorModel& model) {
    const System& system = task_.system;
    TaylorModel::Numbers held(moving_.held.size());
    std::iota(held.begin(), held.end(),
              system.expressions[system.flow.solution].operands.size() - held.size());
    Series series(moving_.fragment, model.algebra, false);
    const auto count = static_cast<double>(slices_);
    for (std::size_t slice = 0; slice < slices_; ++slice) {
      const auto place = static_cast<double>(slice);
      const Interval shares = intersect(model.shares(), {place / count, (place + 1) / count});
      if (shares.lower >= shares.upper) continue;
      const AffineArithmetic::Mark before = model.algebra.arithmetic.mark();
      TaylorModel::Numbers inputs = model.at(shares);
      inputs.insert(inputs.end(), held.begin(), held.end());
      series.start(inputs, false);
      for (std::size_t i = 0; i < moving_.places.size(); ++i) {
        const Interval found = model.algebra.range(series.output(i));
        Interval& range = within(slice, moving_.places[i]);
        range = found.lower <= found.upper ? hull(range, found) : Interval::whole();
      }
      model.algebra.arithmetic.roll_back(before);
      work_ += 5000;
    }
  }

  /// Once all cells have made a step, fills in the slices of what is held, and of what is lost.
  void finish_slices() {
    const bool is_lost = !ranges_[gauges_ - 1].finite();
    for (std::size_t gauge = 0; gauge < gauges_; ++gauge) {
      const bool is_held = !std::ranges::binary_search(moving_.places, gauge);
      for (std::size_t slice = 0; slice < slices_ && (is_held || is_lost); ++slice)
        within(slice, gauge) = is_held ? ranges_[gauge] : Interval::whole();
    }
  }

  /// Moves some cells on by a step, and widens the ranges to what it sees. False if the work runs
  /// out.
  bool move(Cells& cells, Tiling& tiling, std::size_t step) {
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
          ranges_[i] = hull(ranges_[i], next.bounds.rows[size_ + i].range);
        cells.push_back(without_gauges(std::move(next)));
      }
    }
    return true;
  }

  void sweep(std::vector<Cells> parts, Tiling tiling, std::size_t last_step, Rows& envelope) {
    const auto is_vast = [](const Cell& cell) {
      return std::ranges::any_of(cell.state.bounds.box(),
                                 [](Interval x) { return x.magnitude() > 1e30; });
    };
    for (std::size_t step = 0; step <= last_step; ++step) {
      ranges_.assign((1 + slices_) * gauges_, no_numbers);
      for (Cells& cells : parts) {
        if (std::ranges::any_of(cells, is_vast) || !move(cells, tiling, step)) return;
      }
      if (ranges_[0].empty()) return;
      finish_slices();
      if (step == envelope.size()) envelope.push_back(ranges_);
      for (std::size_t i = 0; i < ranges_.size(); ++i) {
        envelope[step][i] = intersect(envelope[step][i], ranges_[i]);
      }
    }
  }

  Task task_;
  std::vector<std::size_t> slots_;
  SetStepper stepper_;
  std::size_t gauges_;  // The number of last coordinates, which matter only straight after a step.
  std::size_t size_;    // The number of other coordinates.
  const MovingPart& moving_;
  std::size_t slices_;
  std::vector<Interval> ranges_;  // The row of the step that is being swept.
  double most_work_;
  double work_ = 0;
  bool is_exact_ = true;  // Every set so far was a single state.
};

}  // namespace

Envelope enclose_runs(const System& system, const Ids& watched, std::size_t last_step,
                      std::size_t slices, double work, Context& context) {
  if (watched.empty()) return {};
  const MovingPart moving(system, slices > 0 ? watched : Ids());
  System gauged = system;
  Ids gauges = watched;
  if (!moving.places.empty()) gauges.push_back(carry_through_flow(gauged, moving.held));
  gauged = with_gauges(std::move(gauged), gauges);
  Rows rows;
  try {
    Sweeper(gauged, gauges.size(), moving, slices, work, context).run(last_step, rows);
  } catch (const TooManyCases&) {
    context.count("unfinished envelopes");
  } catch (const Crowded&) {
    context.count("unfinished envelopes");
  } catch (const Stopped&) {
    context.count("unfinished envelopes");
  }
  Envelope envelope;
  for (const std::vector<Interval>& row : rows) {
    // Sweeps that disagree show that no run has such a step.
    if (std::ranges::any_of(row, &Interval::empty)) break;
    for (auto part = row.begin(); part != row.end(); part += std::ssize(gauges)) {
      (part == row.begin() ? envelope.beginnings : envelope.slices)
          .emplace_back(part, part + std::ssize(watched));
    }
  }
  return envelope;
}

}  // namespace provenn::systems
