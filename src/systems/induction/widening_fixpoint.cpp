#include "systems/induction/widening_fixpoint.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "base/parameters.hpp"
#include "systems/reach/tiling.hpp"

namespace provenn::systems {
namespace {

std::vector<AbstractState> onward_cells(std::vector<Transition> ways) {
  std::vector<AbstractState> states;
  for (Transition& way : ways) {
    if (way.end == Transition::End::onward) states.push_back(std::move(way.after));
  }
  return states;
}

// An end that keeps moving is pushed ever further, and at last to infinity. It pauses at zero.
double widened_end(double old, double end, double width, int updates,
                   const Parameters& parameters) {
  const int widenings = updates - parameters.fixpoint_widening_delay;
  if (end <= old || widenings < 0) return std::max(old, end);
  const double far = updates > parameters.fixpoint_most_updates
                         ? infinity
                         : end + std::ldexp(0.02 * width, widenings / 2);
  return end <= 0 ? std::min(far, 0.0) : far;
}

}  // namespace

WideningFixpoint::WideningFixpoint(const Task& task, std::size_t most_patterns,
                                   std::vector<double> pitches)
    : task_(task),
      stepper_(task),
      most_patterns_(most_patterns),
      pitches_(std::move(pitches)),
      has_grid_(!pitches_.empty()),
      is_free_(stepper_.slots().size()) {
  assert(most_patterns > 0 && std::ranges::all_of(pitches_, [](double pitch) {
           return pitch == infinity || pitch == std::ldexp(1.0, std::ilogb(pitch));
         }));
  pitches_.resize(is_free_.size(), infinity);
}

bool WideningFixpoint::has_merged_patterns() const {
  return std::ranges::count(is_free_, true) > 0;
}

AbstractState::Pattern WideningFixpoint::pattern_of(const AbstractState& state) const {
  AbstractState::Pattern pattern = state.fixed;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (is_free_[i]) pattern[i].reset();
  }
  return pattern;
}

Interval WideningFixpoint::square(const Key& key, std::size_t coordinate) const {
  const double pitch = pitches_[coordinate];
  if (key.first[coordinate] || std::isinf(pitch)) return Interval::whole();
  return {key.second[coordinate] * pitch, (key.second[coordinate] + 1) * pitch};
}

void WideningFixpoint::grow(const Key& key, const std::vector<Interval>& box) {
  work_ += 2e4;
  const auto [place, is_new] = entries_.try_emplace(key);
  Entry& entry = place->second;
  entry.box.resize(box.size());
  bool has_grown = is_new;
  for (std::size_t i = 0; i < box.size(); ++i) {
    const Interval limits = square(key, i);
    const Interval arrival = intersect(box[i], limits);
    Interval& range = entry.box[i];
    if (!is_new && hull(range, arrival) == range) continue;
    has_grown = true;
    const double width = hull(range, arrival).width();
    const int updates = entry.updates * (limits.finite() ? 8 : 1);
    const auto widen = [&](double old, double end) {
      return widened_end(old, end, width, updates, task_.context.parameters());
    };
    range = is_new
                ? arrival
                : Interval{-widen(-range.lower, -arrival.lower), widen(range.upper, arrival.upper)};
    range = intersect(rounded_outward(range), limits);
  }
  if (!has_grown) return;
  ++entry.updates;
  if (!std::exchange(entry.is_waiting, true)) waiting_.push_back(place);
}

// Shares the abstract state's box among the squares that it meets. Dividing by a pitch is exact.
bool WideningFixpoint::absorb(const AbstractState& state) {
  const std::vector<Interval> box = state.bounds.box();
  Key key{pattern_of(state), std::vector<double>(box.size())};
  patterns_.insert(key.first);
  std::vector<double> last(box.size());
  double squares = 1;
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (key.first[i] || std::isinf(pitches_[i])) continue;
    const auto [lower, upper] = box[i];
    if (!(box[i].magnitude() < 1e9 * pitches_[i])) return false;
    // A quotient may underflow to zero.
    key.second[i] = std::min(std::floor(lower / pitches_[i]), lower < 0 ? -1 : infinity);
    last[i] =
        std::max({std::ceil(upper / pitches_[i]) - 1, key.second[i], upper > 0 ? 0 : -infinity});
    squares *= last[i] - key.second[i] + 1;
  }
  if (squares > 1e5) return false;
  const std::vector<double> first = key.second;
  for (std::size_t turned = 0; turned < std::max<std::size_t>(box.size(), 1);) {
    task_.context.check();
    grow(key, box);
    if (box.empty()) break;
    for (turned = 0; turned < box.size() && ++key.second[turned] > last[turned]; ++turned) {
      key.second[turned] = first[turned];
    }
  }
  return entries_.size() < 200'000;
}

std::vector<AbstractState> WideningFixpoint::successors(const Entries::value_type& entry) {
  task_.context.count("box steps");
  std::vector<Transition> ways =
      stepper_.step({entry.first.first, Zonotope::of(entry.second.box)}, 0);
  const std::size_t count = ways.size();
  std::vector<AbstractState> states = onward_cells(std::move(ways));
  may_fail_ |= states.size() < count;
  return states;
}

void WideningFixpoint::restart() {
  std::vector<const AbstractState::Pattern*> patterns;
  patterns.reserve(patterns_.size());
  for (const AbstractState::Pattern& pattern : patterns_) patterns.push_back(&pattern);
  if (!patterns.empty()) is_free_[most_varied(patterns)] = true;
  patterns_.clear();
  entries_.clear();
  waiting_.clear();
  arrivals_ = starts_;
}

// If J is inductive, so is any set inside J that holds the start and all successors of J. Returns
// whether the boxes have shrunk.
bool WideningFixpoint::narrow() {
  Entries narrower;
  std::vector<AbstractState> states = starts_;
  for (const auto& entry : entries_)
    std::ranges::move(successors(entry), std::back_inserter(states));
  for (const AbstractState& state : states) {
    const auto old = entries_.find({pattern_of(state), std::vector<double>(state.fixed.size())});
    if (old == entries_.end()) return false;
    const std::vector<Interval> arrival = state.bounds.box();
    std::vector<Interval>& box = narrower.try_emplace(old->first, Entry{arrival}).first->second.box;
    for (std::size_t i = 0; i < box.size(); ++i) {
      const Interval limits = old->second.box[i];
      if (hull(limits, arrival[i]) != limits) return false;
      box[i] = intersect(hull(box[i], rounded_outward(arrival[i])), limits);
    }
  }
  const auto box_of = [](const auto& entry) -> const auto& { return entry.second.box; };
  const bool has_shrunk = !std::ranges::equal(narrower, entries_, {}, box_of, box_of);
  entries_ = std::move(narrower);
  return has_shrunk;
}

WideningFixpoint::Status WideningFixpoint::turn(double work) {
  const int most_narrowings = task_.context.parameters().fixpoint_narrowings;
  const double limit = this->work() + work;
  if (!std::exchange(started_, true)) arrivals_ = starts_ = onward_cells(stepper_.start());
  while (this->work() < limit) {
    if (patterns_.size() > most_patterns_) {
      restart();
    } else if (!arrivals_.empty()) {
      if (!absorb(arrivals_.back())) return Status::too_large;
      arrivals_.pop_back();
    } else if (!waiting_.empty()) {
      waiting_.front()->second.is_waiting = false;
      arrivals_ = successors(*waiting_.front());
      waiting_.pop_front();
      if (has_grid_ && may_fail_) return Status::too_coarse;
    } else if (has_grid_ || ++narrowings_ > most_narrowings || !narrow()) {
      return Status::closed;
    }
  }
  return Status::open;
}

Parallelotopes WideningFixpoint::invariant() const {
  assert(started_ && waiting_.empty() && arrivals_.empty());
  Parallelotopes set;
  for (const auto& [key, entry] : entries_) set.push_back(Parallelotope::of(key.first, entry.box));
  return set;
}

}  // namespace provenn::systems
