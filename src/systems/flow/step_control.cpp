#include "systems/flow/step_control.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"

namespace provenn::systems {
namespace {

std::vector<bool> find_feedback(const Fragment& rates) {
  std::vector<bool> feeds_back;
  std::vector<bool> reads(rates.expressions.size());
  for (std::size_t slot = 0; slot < rates.outputs.size(); ++slot) {
    for (const Id id : std::span(rates.order).first(rates.plain)) {
      const Expression& expression = rates.expressions[id];
      reads[id] = (expression.op == Op::state && expression.index == slot) ||
                  std::ranges::any_of(expression.operands,
                                      [&](Id operand) -> bool { return reads[operand]; });
    }
    feeds_back.push_back(reads[rates.outputs[slot]]);
  }
  return feeds_back;
}

// With the side -1 a range is mirrored, so that its lower end can be treated as an upper one.
Interval facing(int side, Interval range) { return side > 0 ? range : -range; }

}  // namespace

StepControl::StepControl(const System& system, Context& context)
    : system_(system),
      context_(context),
      series_(system.flow.rates, algebra_, true),
      size_(system.flow.slots.size()),
      feeds_back_(find_feedback(system.flow.rates)),
      start_rates_(size_),
      coefficients_(size_),
      tolerances_(size_),
      sizes_(size_),
      segment_{.slots = std::vector<Segment::Slot>(size_)} {}

void StepControl::restart() {
  next_share_ = 1;
  segments_ = rough_run_ = 0;
  std::ranges::fill(sizes_, 0);
}

// If start + [0, h] · f(B) lies inside the interior of a box B, no solution can reach the border of
// B within h. That needs no Lipschitz constant, so it covers every solution where there are
// several.
// A slot may have no bounds, as the time has none in an invariant, if its rate has some.
bool StepControl::find_tube() {
  constexpr int most_guesses = 8;
  const Interval times{0, segment_.duration.upper};
  tube_.assign(start_.begin(), start_.end());
  for (std::size_t i = 0; i < size_; ++i) tube_[i] = start_[i] + times * start_rates_[i];
  for (int guess = 0; guess < most_guesses; ++guess) {
    for (std::size_t i = 0; i < size_; ++i) {
      const double room =
          (tube_[i].width() - start_[i].width()) / 8 + 1e-14 * tube_[i].magnitude() + 1e-200;
      tube_[i] = start_[i].finite() ? tube_[i] + Interval{-room, room} : Interval::whole();
    }
    series_.start(tube_, false);
    bool is_inside = true;
    for (std::size_t i = 0; i < size_; ++i) {
      const Interval reach = start_[i] + times * series_.output(i);
      if (!series_.output(i).finite() || reach.finite() != start_[i].finite()) return false;
      is_inside &=
          !reach.finite() || (tube_[i].lower < reach.lower && reach.upper < tube_[i].upper);
      tube_[i] = reach;
    }
    if (is_inside) return true;
  }
  return false;
}

// The greatest rate at which a slot moves to one side, while it is at this level or beyond.
double StepControl::rate_beyond(std::size_t slot, int side, double level) {
  const Interval whole = tube_[slot];
  tube_[slot] = facing(side, {level, facing(side, whole).upper});
  series_.start(tube_, false);
  tube_[slot] = whole;
  return facing(side, series_.output(slot)).upper;
}

// A slot gets beyond its range at the start only as fast as it moves while it is there (Müller
// 1927). That keeps a bound which the flow never crosses, such as that a level is never negative,
// and it keeps the solutions near a jump that they slide along.
void StepControl::confine_tube() {
  for (std::size_t i = 0; i < size_; ++i) {
    for (const int side : {1, -1}) {
      const double level = facing(side, start_[i]).upper;
      if (!feeds_back_[i] || facing(side, tube_[i]).upper <= level) continue;
      const Interval rate = Interval::point(std::max(rate_beyond(i, side, level), 0.0));
      const double limit = (Interval::point(level) + segment_.duration * rate).upper;
      tube_[i] = intersect(tube_[i], facing(side, {-infinity, limit}));
    }
  }
  // A bound that is kept may keep another, as a speed that is never negative keeps a position.
  for (bool has_kept_more = true; std::exchange(has_kept_more, false);) {
    series_.start(tube_, false);
    for (std::size_t i = 0; i < size_; ++i) {
      const Interval reach =
          narrowed(tube_[i], start_[i] + Interval{0, segment_.duration.upper} * series_.output(i));
      has_kept_more |= (reach.lower == start_[i].lower && tube_[i].lower < reach.lower) ||
                       (reach.upper == start_[i].upper && tube_[i].upper > reach.upper);
      segment_.slots[i].tube = segment_.slots[i].end = tube_[i] = reach;
    }
  }
}

// The same argument with a level that recedes. It makes up for a low order, which sees no
// contraction.
void StepControl::confine_ends() {
  for (std::size_t i = 0; i < size_; ++i) {
    for (const int side : {1, -1}) {
      if (!feeds_back_[i] || segment_.slots[i].order > 2 || !start_[i].finite()) continue;
      const double level = facing(side, start_[i]).upper;
      const auto moved = [&](double rate) {
        return Interval::point(level) + segment_.duration * Interval::point(rate);
      };
      const double first = rate_beyond(i, side, level);
      if (!(first < 0)) continue;
      const double rate = std::max(rate_beyond(i, side, moved(first).lower), first);
      Interval& end = segment_.slots[i].end;
      end = narrowed(end, facing(side, {-infinity, moved(rate).upper}));
    }
  }
}

// The second term is the rounding error, below which no order helps.
double StepControl::tolerance(std::size_t slot) const {
  const double size = std::max(sizes_[slot], 1e-4 * std::ranges::max(sizes_));
  const double width = start_[slot].width() + segment_.duration.upper * start_rates_[slot].width();
  return segment_.share * context_.parameters().flow_precision * width +
         (1e-12 * segment_.share + 1e-15) * size + 1e-150;
}

// A coefficient on the whole tube is a Lagrange remainder, and each slot takes its narrowest. It
// returns by how many times the worst slot that has all its derivatives misses its tolerance.
double StepControl::expand() {
  const std::size_t most_order = context_.parameters().flow_most_order;
  for (std::size_t i = 0; i < size_; ++i) {
    if (tube_[i].finite()) sizes_[i] = std::max(sizes_[i], tube_[i].magnitude());
  }
  for (std::size_t i = 0; i < size_; ++i) {
    tolerances_[i] = tolerance(i);
    segment_.slots[i].order = 1;
    segment_.slots[i].remainder = Interval::whole();
  }
  series_.start(tube_, true);
  for (order_ = 1;; ++order_) {
    const Interval factor = segment_.duration / Interval::point(static_cast<double>(order_));
    double excess = 0;
    segment_.is_rough = may_switch_ = false;
    for (std::size_t i = 0; i < size_; ++i) {
      Segment::Slot& slot = segment_.slots[i];
      coefficients_[i] = factor * series_.output(i);
      if (coefficients_[i].width() < slot.remainder.width()) {
        slot.order = order_;
        slot.remainder = coefficients_[i];
      }
      const double miss = slot.remainder.width() / tolerances_[i];
      if (coefficients_[i].finite()) excess = std::max(excess, miss);
      may_switch_ |= !coefficients_[i].finite();
      segment_.is_rough |= !coefficients_[i].finite() && !(miss <= 1);
    }
    if ((excess <= 1 && order_ > 1) || order_ == most_order) return excess;
    series_.extend(coefficients_);
  }
}

// A jump misses the tolerance however short its segment is. So a set
// crosses it in segments that move it by a small part of its width, and if it stays on the jump, in
// ever longer ones.
double StepControl::shortest_rough_share() const {
  double size = 0;
  for (const Interval range : start_.first(size_))
    size = std::max(size, range.finite() ? range.magnitude() : 0);
  double crossing = infinity;
  for (std::size_t i = 0; i < size_; ++i) {
    const double motion = system_.period->enclosure.upper * start_rates_[i].magnitude();
    if (motion > 0 && start_[i].width() > 1e-7 * (start_[i].magnitude() + motion) + 1e-10 * size)
      crossing = std::min(crossing, start_[i].width() / motion / 64);
  }
  const double first = std::isfinite(crossing) ? crossing : finest_share;
  return std::min(std::ldexp(first, std::min(rough_run_, 64)),
                  1 / context_.parameters().flow_rough_segments);
}

const Segment* StepControl::plan(std::span<const Interval> start, double most) {
  const auto most_order = static_cast<double>(context_.parameters().flow_most_order);
  start_ = start;
  segment_.is_near_switch = false;
  series_.start(start, false);
  for (std::size_t i = 0; i < size_; ++i) start_rates_[i] = series_.output(i);
  const auto is_finite = [](Interval range) { return range.finite(); };
  if (!std::ranges::all_of(start_rates_, is_finite)) return nullptr;
  const double shortest_rough = shortest_rough_share();
  // The edge of a set may creep towards a singular point in ever shorter smooth segments.
  const bool is_stalled = ++segments_ > 400;

  // What is left of the step is cut into equal parts.
  for (double wanted = next_share_; wanted >= finest_share;) {
    const double even = most / std::ceil(most / wanted);
    const double share = segment_.share = std::ceil(even / finest_share) * finest_share;
    segment_.duration = Interval::point(share) * system_.period->enclosure;
    algebra_.work += 2000;
    wanted = std::min(wanted, share) / 2;
    if (!find_tube()) continue;
    confine_tube();
    const double excess = expand();
    segment_.is_near_switch |= may_switch_;
    const double shortest = segment_.is_rough || is_stalled ? shortest_rough : 0;
    if ((segment_.is_rough || excess > 1) && share > 2 * shortest) {
      const double factor = segment_.is_rough ? 0.5 : 1.8 * std::pow(excess, -1 / (most_order - 1));
      wanted = std::max(wanted * std::max(factor, 0.25), shortest);
    } else {
      segment_.is_rough |= excess > 1;
      if (segment_.is_rough) {
        const Branches through_segment = series_.branches;
        confine_ends();
        series_.branches = through_segment;
      }
      rough_run_ = segment_.is_rough || may_switch_ ? rough_run_ + 1 : 0;
      const auto order = static_cast<double>(order_);
      next_share_ =
          share * (segment_.is_rough ? 2 : std::clamp((most_order + 4) / (order + 2), 1.0, 4.0));
      return &segment_;
    }
  }
  return nullptr;
}

}  // namespace provenn::systems
