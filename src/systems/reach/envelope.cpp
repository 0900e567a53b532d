#include "systems/reach/envelope.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "systems/reach/tiling.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

// The stepper bounds only next states, and only the slots that a property reads. So each watched
// expression becomes the next value of a new slot, and the only property reads those slots but
// never comes into force. A fault of `next` must not hide the step before it, so those checks go,
// which can only add runs.
System with_gauges(System system, const Ids& watched) {
  const auto add = [&](Expression expression) {
    system.expressions.push_back(std::move(expression));
    return static_cast<Id>(system.expressions.size() - 1);
  };
  const Id zero = add({.op = Op::constant, .numbers = {0}, .nearest = {0}});
  Condition reading{.truth = system.falsehood};
  for (const Id id : watched) {
    const bool is_truth = system.expressions[id].op >= Op::negative;
    system.step.next.push_back(is_truth ? add({.op = Op::indicator, .operands = {id}}) : id);
    system.start.next.push_back(zero);
    reading.checks.push_back({.condition = add({.op = Op::state, .index = system.slots.size()})});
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
    Cells start;
    for (Transition& way : stepper_.start()) {
      if (way.end == Transition::End::onward) start.push_back(without_gauges(std::move(way.after)));
    }
    std::vector<Cells> halves{start};
    sweep(halves, 0, last_step, envelope);
    for (int level = 1; level <= 8 && has_work() && !is_exact_; ++level) {
      const bool is_halved = halve(halves);
      if (is_halved && halve(halves)) sweep(halves, 0, last_step, envelope);
      if (size_ <= 6) sweep({start}, 2 * level - 1, last_step, envelope);
    }
  }

 private:
  using Cells = std::vector<Cell>;

  bool has_work() const { return work_ + stepper_.work() < most_work_; }

  Cell without_gauges(Cell cell) const {
    cell.fixed.resize(size_);
    cell.bounds.rows.resize(size_);
    return cell;
  }

  /// Cuts every cell across its largest symbol. False if none has any.
  static bool halve(std::vector<Cells>& fronts) {
    std::vector<Cells> halves(2 * fronts.size());
    bool has_cut = false;
    for (std::size_t i = 0; i < fronts.size(); ++i) {
      for (const Cell& cell : fronts[i]) {
        std::vector<double> sizes(cell.bounds.symbols + 1);
        for (const AffineForm& row : cell.bounds.rows) {
          for (std::size_t j = 0; j < row.weights.size(); ++j) sizes[j] += std::abs(row.weights[j]);
        }
        const auto largest = std::ranges::max_element(sizes);
        has_cut |= *largest > 1e-12;
        if (*largest <= 1e-12) halves[2 * i].push_back(cell);
        for (int side = 0; side < 2 && *largest > 1e-12; ++side) {
          auto half = cell.bounds.half(largest - sizes.begin(), 2 * side - 1);
          if (half) halves[2 * i + side].push_back({cell.fixed, std::move(*half)});
        }
      }
    }
    std::erase_if(halves, [](const Cells& front) { return front.empty(); });
    fronts = std::move(halves);
    return has_cut;
  }

  /// Fewer cells that cover these: one for each pattern at level 0, and else tiles.
  Cells arrange(Cells cells, int level) {
    std::vector<double> pitches(size_);
    scales_.resize(size_, 1e-9);
    for (std::size_t i = 0; i < size_ && level > 0 && !cells.empty(); ++i) {
      Interval span = cells[0].bounds.rows[i].range;
      for (const Cell& cell : cells) span = hull(span, cell.bounds.rows[i].range);
      scales_[i] = std::max(scales_[i], span.width());
      pitches[i] = scales_[i] * std::pow(0.7, level + 2);
    }
    Cells arranged;
    bool has_freed = false;
    for (Cells& group : by_pattern(std::move(cells), 64 << level / 2, has_freed)) {
      is_exact_ &= !has_freed && group[0].is_point();
      if (level == 0 || group[0].is_point()) {
        arranged.push_back(join_all(group));
      } else {
        std::ranges::move(tile(std::move(group), pitches, work_, context_),
                          std::back_inserter(arranged));
      }
    }
    return arranged;
  }

  /// Moves a front on by a step, and widens `ranges` to what it sees. False if the work runs out.
  bool move(Cells& front, int level, std::size_t step, std::vector<Interval>& ranges) {
    for (Cell& cell : arrange(std::exchange(front, {}), level)) {
      if (!has_work()) return false;
      cell.fixed.resize(size_ + gauges_, Rational());
      cell.bounds.rows.resize(size_ + gauges_);
      for (Transition& way : stepper_.step(cell, step)) {
        if (way.end != Transition::End::onward) continue;
        const Zonotope& set = way.after.bounds;
        work_ += 1e4 + 300 * static_cast<double>(set.rows.size() * set.symbols);
        for (std::size_t i = 0; i < gauges_; ++i)
          ranges[i] = hull(ranges[i], set.rows[size_ + i].range);
        front.push_back(without_gauges(std::move(way.after)));
      }
    }
    return true;
  }

  void sweep(std::vector<Cells> fronts, int level, std::size_t last_step, Envelope& envelope) {
    const auto is_vast = [](const Cell& cell) {
      return std::ranges::any_of(cell.bounds.box(),
                                 [](Interval x) { return x.magnitude() > 1e30; });
    };
    scales_.clear();
    for (std::size_t step = 0; step <= last_step; ++step) {
      std::vector<Interval> ranges(gauges_, {infinity, -infinity});
      for (Cells& front : fronts) {
        if (std::ranges::any_of(front, is_vast) || !move(front, level, step, ranges)) return;
      }
      if (ranges[0].empty()) return;
      if (step == envelope.size()) envelope.push_back(ranges);
      for (std::size_t i = 0; i < gauges_; ++i) {
        envelope[step][i] = intersect(envelope[step][i], ranges[i]);
      }
    }
  }

  Stepper stepper_;
  std::size_t gauges_;  // They are the last coordinates, and matter only straight after a step.
  std::size_t size_;    // Of the other coordinates.
  double most_work_;
  Context& context_;
  double work_ = 0;
  bool is_exact_ = true;        // Every cell so far was a single state.
  std::vector<double> scales_;  // The most that each coordinate has spanned in this sweep.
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
