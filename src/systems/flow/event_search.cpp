#include "systems/flow/event_search.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace provenn::systems {

EventSearch::EventSearch(const Watch& watch, TaylorModel& model, TaylorModel::Numbers held)
    : watch_(watch),
      model_(model),
      held_(std::move(held)),
      on_tube_(watch.events, intervals_, false),
      on_model_(watch.events, model.algebra, false),
      possible_(watch.none()) {}

// Only the first `count` events are read.
template <typename Algebra>
EventSearch::Readings EventSearch::read(Series<Algebra>& series,
                                        std::vector<typename Algebra::Number> moving,
                                        std::span<const typename Algebra::Number> held,
                                        std::size_t count) const {
  moving.insert(moving.end(), held.begin(), held.end());
  series.start(moving, false);
  Readings readings;
  for (std::size_t event = 0; event < count; ++event) {
    const Reading& reading = series.reading(event);
    readings.margins.push_back(reading.margin);
    if (!reading.may_hold || readings.is_certain) continue;
    readings.events.push_back(event);
    readings.is_certain = !reading.may_fail;
  }
  return readings;
}

EventSearch::Readings EventSearch::read(Interval shares, std::size_t count) {
  AffineArithmetic& arithmetic = model_.algebra.arithmetic;
  const AffineArithmetic::Mark before = arithmetic.mark();
  const TaylorModel::Numbers moving = model_.at(shares);
  Readings readings = read(on_model_, moving, held_, count);
  for (const TaylorModel::Number number : moving)
    readings.moving.push_back(arithmetic.range(number));
  arithmetic.roll_back(before);
  intervals_.work += 5000;
  return readings;
}

void EventSearch::note(const Readings& readings) {
  for (const std::size_t event : readings.events) possible_[event] = true;
}

// The shares are those of one instant, or they enclose an end of the window.
void EventSearch::note_instant(Readings readings, Interval shares) {
  note(readings);
  if (!readings.is_certain) return;
  const bool has_begun = readings.events.back() < watch_.early || shares.upper >= watch_.from.upper;
  if (has_begun && shares.lower <= watch_.to.lower && shares.lower < 1)
    certain_ = {shares.middle(), std::move(readings.moving)};
}

void EventSearch::scan_beginning(std::size_t moving) {
  TaylorModel::Numbers numbers(moving);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::size_t count = watch_.from.lower > 0 ? watch_.early : watch_.none();
  if (count > 0) note_instant(read(on_model_, std::move(numbers), held_, count), {});
}

void EventSearch::scan_end(Interval end) {
  if (!certain_ && end.upper > 0 && end.lower < 1 && hull(end, model_.shares()) == model_.shares())
    note_instant(read(end, watch_.none()), end);
}

// A piece is cut if that may rule an event out, or if time makes up much of its margin's width, so
// that it may be certain at another instant.
void EventSearch::scan(Interval shares, std::size_t count) {
  const Readings whole = read(shares, count);
  if (whole.events.empty()) return;
  const double middle = shares.middle();
  const Readings instant = read(Interval::point(middle), count);
  note_instant(instant, Interval::point(middle));
  const bool has_ended = certain_ && certain_->share == middle;
  const bool is_worth_cutting = std::ranges::any_of(whole.events, [&](std::size_t event) {
    return !possible_[event] ||
           (!has_ended && whole.margins[event].width() > 1.3 * instant.margins[event].width());
  });
  if (!is_worth_cutting || shares.width() < finest_share || --cuts_left_ < 0) return note(whole);
  const std::optional<Moment> later = std::exchange(certain_, std::nullopt);
  scan({shares.lower, middle}, count);
  if (!certain_) certain_ = later;
  if (!certain_) scan({middle, shares.upper}, count);
}

void EventSearch::scan_segment() {
  constexpr int most_cuts = 2000;
  std::vector<Interval> tube;
  std::vector<Interval> held;
  for (const Segment::Slot& slot : model_.segment().slots) tube.push_back(slot.tube);
  for (const TaylorModel::Number number : held_) held.push_back(model_.algebra.range(number));
  if (read(on_tube_, std::move(tube), held, watch_.none()).events.empty()) return;

  cuts_left_ = most_cuts;
  const Interval before = intersect(model_.shares(), {0, watch_.from.lower});
  if (watch_.early > 0 && before.lower < before.upper) scan(before, watch_.early);
  scan_end(watch_.from);
  const Interval window = intersect(model_.shares(), {watch_.from.lower, watch_.to.upper});
  if (!certain_ && !window.empty()) scan(window, watch_.none());
  scan_end(watch_.to);
}

}  // namespace provenn::systems
