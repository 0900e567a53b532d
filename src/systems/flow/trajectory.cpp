#include "systems/flow/trajectory.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace provenn::systems {
namespace {

constexpr std::size_t stages = 7;
// The last stage is at the new point, so its rates are the first of the next stride.
constexpr std::array<std::array<double, stages - 1>, stages - 1> tableau{{
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
}};
constexpr std::array<double, stages> error_weights{
    71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

bool has_switches(const Fragment& rates, bool counts_kinks) {
  return std::ranges::any_of(rates.order, [&](Id id) {
    const Op op = rates.expressions[id].op;
    return rates.moves[id] && (is_truth(op) || op == Op::floor || op == Op::argmax ||
                               (counts_kinks && (op == Op::maximum || op == Op::minimum)));
  });
}

}  // namespace

Trajectory::Trajectory(const System& system, Tape& tape, Accuracy accuracy, Context& context)
    : system_(system),
      tape_(tape),
      accuracy_(accuracy),
      context_(context),
      period_(system.period ? system.period->enclosure.middle() : 0),
      can_jump_(has_switches(system.flow.rates, false)),
      longest_(1 / (has_switches(system.flow.rates, true) ? accuracy.least_switching_strides
                                                          : accuracy.least_strides)),
      rates_(system.flow.rates, tape) {
  for (const Watch& each : system.flow.watches) watchers_.emplace_back(each.events, tape);
}

Trajectory::Numbers Trajectory::rates_at(Numbers moving) {
  moving.insert(moving.end(), held_.begin(), held_.end());
  rates_.enter(std::move(moving));
  tape_.charge(1000);
  return rates_.numbers(system_.flow.rates.outputs);
}

void Trajectory::depart(const Numbers& inputs) {
  const auto held = inputs.begin() + std::ssize(system_.flow.slots);
  held_.assign(held, inputs.end());
  const Numbers moving(inputs.begin(), held);
  knots_.assign({{0, moving, rates_at(moving)}});
  scale_ = 1e-100;
  for (std::size_t i = 0; i < moving.size(); ++i) {
    scale_ = std::max({scale_, 1e-3 * std::abs(moving[i].value),
                       1e-6 * period_ * std::abs(knots_[0].rates[i].value)});
  }
  next_length_ = 1;
  strides_ = 0;
}

// The error is in units of the tolerance.
Trajectory::Knot Trajectory::stride(const Knot& from, double share, double& error) {
  const std::size_t size = from.moving.size();
  const double duration = (share - from.share) * period_;
  std::array<Numbers, stages> rates{from.rates};
  Numbers moving(size);
  for (std::size_t stage = 1; stage < stages; ++stage) {
    std::array<Number, stages> terms{};
    std::array<double, stages> weights{1};
    for (std::size_t j = 0; j < stage; ++j) weights[j + 1] = duration * tableau[stage - 1][j];
    for (std::size_t i = 0; i < size; ++i) {
      terms[0] = from.moving[i];
      for (std::size_t j = 0; j < stage; ++j) terms[j + 1] = rates[j][i];
      moving[i] = tape_.weighted_sum(std::span(weights).first(stage + 1), terms);
    }
    rates[stage] = rates_at(moving);
  }
  double scale = scale_;
  for (const Number number : moving) scale = std::max(scale, 1e-3 * std::abs(number.value));
  error = 0;
  for (std::size_t i = 0; i < size; ++i) {
    double difference = 0;
    for (std::size_t j = 0; j < stages; ++j) difference += error_weights[j] * rates[j][i].value;
    const double own = std::abs(duration * difference) / accuracy_.tolerance /
                       (std::abs(from.moving[i].value) + std::abs(moving[i].value) + scale);
    error = std::isfinite(own + moving[i].value) ? std::max(error, own) : infinity;
  }
  return {share, std::move(moving), std::move(rates.back())};
}

// No stride meets the tolerance on a jump that the solution slides along. So once many have been
// taken, one of a fixed length is accepted.
bool Trajectory::extend_to(double share) {
  const double sliding = 20 / static_cast<double>(accuracy_.most_strides);
  while (knots_.back().share < share) {
    if (++strides_ > accuracy_.most_strides || next_length_ < 1e-15) return false;
    context_.check();
    const double shortest = can_jump_ && strides_ > accuracy_.most_strides / 20 ? sliding : 0;
    const double length =
        std::min({std::max(next_length_, shortest), longest_, 1 - knots_.back().share});
    double error = 0;
    Knot knot = stride(knots_.back(),
                       length == 1 - knots_.back().share ? 1 : knots_.back().share + length, error);
    next_length_ = length * std::clamp(0.9 * std::pow(error, -0.2), 0.1, 5.0);
    const bool is_forced = length <= shortest || (can_jump_ && length < 1e-12);
    if (error <= 1 || (is_forced && error < infinity)) knots_.push_back(std::move(knot));
    if (is_forced) next_length_ = std::max(next_length_, length);
  }
  return true;
}

std::size_t Trajectory::knot_before(double share) const {
  return std::ranges::upper_bound(knots_, share, {}, &Knot::share) - knots_.begin() - 1;
}

Trajectory::Numbers Trajectory::at(double share) {
  if (!extend_to(share))
    return Numbers(system_.flow.slots.size(), {std::numeric_limits<double>::quiet_NaN()});
  const Knot& knot = knots_[knot_before(share)];
  double error = 0;
  return knot.share == share ? knot.moving : stride(knot, share, error).moving;
}

// Hermite's cubic between two knots. It is off the tape.
Trajectory::Numbers Trajectory::interpolate(double share) const {
  const std::size_t index = knot_before(share);
  const Knot& from = knots_[index];
  if (from.share == share || index + 1 == knots_.size()) return from.moving;
  const Knot& to = knots_[index + 1];
  const double s = (share - from.share) / (to.share - from.share);
  const double duration = (to.share - from.share) * period_;
  Numbers moving(from.moving.size());
  for (std::size_t i = 0; i < moving.size(); ++i) {
    const double rise = to.moving[i].value - from.moving[i].value;
    const double bulge = (1 - s) * (duration * from.rates[i].value - rise) -
                         s * (duration * to.rates[i].value - rise);
    moving[i].value = from.moving[i].value + s * (rise + (1 - s) * bulge);
  }
  return moving;
}

// A few for each stride, and some more where the strides are few.
std::vector<double> Trajectory::samples_in(Interval shares) const {
  const int each = knots_.size() > 3 ? 2 : 4;
  std::vector<double> samples{shares.lower};
  for (std::size_t k = 1; k < knots_.size(); ++k) {
    const Interval part = intersect(shares, {knots_[k - 1].share, knots_[k].share});
    for (int i = 1; i <= each && part.lower < part.upper; ++i)
      samples.push_back(std::lerp(part.lower, part.upper, static_cast<double>(i) / each));
  }
  return samples;
}

// The last event is looked for closely: its margin is climbed from the best of the samples.
std::size_t Trajectory::watch(const Watch& watch, const Numbers& held) {
  Watcher& watcher = watchers_[&watch - system_.flow.watches.data()];
  watcher.margin = {-infinity};
  const bool is_followed = extend_to(watch.to.lower);
  const std::size_t unmet = is_followed ? watch.none() : watch.lost();
  const Ids& events = watch.events.outputs;
  if (events.empty()) return unmet;
  const auto enter = [&](Numbers moving) {
    moving.insert(moving.end(), held.begin(), held.end());
    watcher.evaluator.enter(std::move(moving));
    watcher.margins.restart();
    tape_.charge(1500);
  };
  const auto first_among = [&](std::size_t count) {
    const auto holds = [&](Id event) { return watcher.evaluator.truth(event); };
    const std::size_t found = std::ranges::find_if(events, holds) - events.begin();
    return found < count ? found : unmet;
  };
  const double end = std::min({watch.to.lower, knots_.back().share, 1 - 1e-9});
  const Interval window{std::min(watch.from.upper, watch.to.lower), end};
  for (const double share : watch.early > 0 && window.lower > 0
                                ? samples_in({0, std::min(window.lower, end)})
                                : std::vector<double>()) {
    enter(interpolate(share));
    if (const std::size_t fault = first_among(watch.early); fault != unmet) return fault;
  }
  if (window.empty()) return unmet;

  std::size_t outcome = unmet;
  double best = window.lower;
  const auto try_at = [&](double share) {
    enter(interpolate(share));
    const Number margin = watcher.margins.of(events.back());
    if (!(margin.value > watcher.margin.value)) return;
    watcher.margin = margin;
    best = share;
  };
  const std::vector<double> samples = samples_in(window);
  for (const double share : samples) {
    try_at(share);
    if (outcome == unmet) outcome = first_among(events.size());
  }
  const auto place = std::ranges::lower_bound(samples, best);
  double reach = std::max(place == samples.begin() ? 0 : best - place[-1],
                          place + 1 == samples.end() ? 0 : place[1] - best);
  for (int round = 0; round < 6 && reach > 0; ++round) {
    reach /= 2;
    for (const double share : {best - reach, best + reach}) {
      if (window.contains(share)) try_at(share);
    }
  }
  enter(at(best));
  watcher.margin = watcher.margins.of(events.back());
  return outcome == unmet || outcome + 1 == events.size() ? first_among(events.size()) : outcome;
}

}  // namespace provenn::systems
