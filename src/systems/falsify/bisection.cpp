#include "systems/falsify/bisection.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"

namespace provenn::systems {
namespace {

// A run that has overflowed is still far from the others, on its own side.
double without_overflow(double value) {
  return std::isnan(value) ? 0 : std::clamp(value, -1e300, 1e300);
}

}  // namespace

// A whole number that changes along the line makes a jump at which no run lingers, and the middle
// of two choices may break an `assume`. So the runs of a search agree in the one or in the other.
Bisection::Bisection(const Task& task)
    : task_(task), sampler_(task), slots_(relevant_slots(task.system, task.property)) {
  const std::size_t first = task.system.start.picks.size();
  const std::size_t each = task.system.step.picks.size();
  bool has_reals = false;
  for (std::size_t pick = 0; pick < first + each; ++pick) has_reals |= !is_whole(pick);
  kinds_.push_back(has_reals ? Varied::reals : Varied::all);
  if (first > 0) kinds_.push_back(Varied::start);
}

bool Bisection::is_whole(std::size_t pick) const {
  const Ids& start = task_.system.start.picks;
  const Ids& step = task_.system.step.picks;
  const Id id = pick < start.size() ? start[pick] : step[(pick - start.size()) % step.size()];
  return task_.system.expressions[id].op == Op::integer_choice;
}

bool Bisection::is_varied(std::size_t pick, Varied varied) const {
  if (varied == Varied::start) return pick < task_.system.start.picks.size();
  return varied == Varied::all || !is_whole(pick);
}

Bisection::Probe Bisection::probe(Trial trial) {
  const std::size_t rows = std::min(most_states, trial.horizon);
  std::vector<double> course(rows * slots_.size());
  std::size_t last_row = 0;
  const auto observe = [&](std::size_t step, const std::vector<Tape::Number>& state) {
    if (trial.satisfied) return;
    last_row = step * rows / trial.horizon;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const double value = without_overflow(state[slots_[i]].value);
      course[last_row * slots_.size() + i] = value;
      crossed_[i] = hull(crossed_[i], Interval::point(value));
    }
  };
  const double before = sampler_.work();
  sampler_.run(trial, {.tidy = false, .observe = observe});
  last_run_work_ = sampler_.work() - before;
  task_.context.count("bisection runs");
  for (std::size_t at = (last_row + 1) * slots_.size(); at < course.size(); ++at) {
    course[at] = course[at - slots_.size()];
  }
  return {std::move(trial), std::move(course)};
}

// Each slot counts by the range that it crosses, so its unit does not matter. The differences are
// summed, so a jump in one slot shows beside a steady slope in another.
double Bisection::gap(const Probe& one, const Probe& other) const {
  const std::size_t first = compares_courses_ ? 0 : one.course.size() - slots_.size();
  double sum = 0;
  for (std::size_t at = first; at < one.course.size(); ++at) {
    const double width = crossed_[at % slots_.size()].width();
    if (width > 0) sum += std::abs(one.course[at] - other.course[at]) / width;
  }
  return sum;
}

bool Bisection::are_adjacent(const Trial& one, const Trial& other) const {
  for (std::size_t i = 0; i < one.picks.size(); ++i) {
    const Tape::Pick& a = one.picks[i];
    const Tape::Pick& b = other.picks[i];
    if (std::nextafter(a.share, b.share) == b.share) continue;
    if (!is_whole(i) || std::abs(a.value - b.value) > 1) return false;
  }
  return true;
}

// Runs may part and meet again, as a pendulum's do that swings up by the left or by the right. So
// every other search of each kind compares the whole courses, and not only the ends.
std::optional<Bisection::Trial> Bisection::start(std::size_t horizon) {
  assert(horizon > 0 && !is_between_runs());
  const Parameters& parameters = task_.context.parameters();
  const Varied varied = kinds_[searches_ % kinds_.size()];
  compares_courses_ = searches_ / kinds_.size() % 2 == 1;
  ++searches_;
  halvings_ = 0;
  crossed_.assign(slots_.size(), {infinity, -infinity});

  std::vector<Probe> probes;
  for (int drawn = 0; drawn <= parameters.run_attack_samples; ++drawn) {
    Trial trial = sampler_.draw(horizon);
    for (std::size_t i = 0; i < trial.picks.size() && !probes.empty(); ++i) {
      if (!is_varied(i, varied)) trial.picks[i] = probes.front().trial.picks[i];
    }
    Probe next = probe(std::move(trial));
    if (next.trial.failed) return std::move(next.trial);
    if (next.trial.steps > 0) probes.push_back(std::move(next));
  }

  double widest = parameters.run_attack_least_gap;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double between = gap(probes[i], probes[j]);
      if (between <= widest) continue;
      widest = between;
      pair_ = {probes[i], probes[j]};
    }
  }
  return std::nullopt;
}

// The sampler draws anew the picks that break an `assume`. Such a run is still a run, and the
// search goes on from it, though on another line.
std::optional<Bisection::Trial> Bisection::halve() {
  assert(is_between_runs());
  Trial trial = pair_[0].trial;
  for (std::size_t i = 0; i < trial.picks.size(); ++i) {
    trial.picks[i].share = std::midpoint(trial.picks[i].share, pair_[1].trial.picks[i].share);
  }
  Probe middle = probe(std::move(trial));
  if (middle.trial.failed) {
    pair_.clear();
    return std::move(middle.trial);
  }
  const bool is_blocked_at_start = middle.trial.steps == 0;
  const std::size_t nearer = gap(pair_[0], middle) < gap(middle, pair_[1]) ? 0 : 1;
  pair_[nearer] = std::move(middle);
  if (is_blocked_at_start || ++halvings_ == most_halvings ||
      gap(pair_[0], pair_[1]) < task_.context.parameters().run_attack_least_gap ||
      are_adjacent(pair_[0].trial, pair_[1].trial)) {
    pair_.clear();
  }
  return std::nullopt;
}

void Bisection::charge_replay() {
  replay_work_ += task_.context.parameters().run_attack_replay_runs * last_run_work_;
}

}  // namespace provenn::systems
