#include "systems/reach/features.hpp"

#include <algorithm>
#include <cmath>

#include "base/parameters.hpp"
#include "systems/step/sampler.hpp"

namespace provenn::systems {
namespace {

void add_square(std::vector<Vector>& matrix, double weight, const Vector& vector) {
  for (std::size_t i = 0; i < vector.size(); ++i) add_scaled(matrix[i], weight * vector[i], vector);
}

// Each run's states, as far as they stay in bounds.
std::vector<std::vector<Vector>> sample_runs(const Task& task,
                                             const std::vector<std::size_t>& slots, double& work) {
  const Parameters& parameters = task.context.parameters();
  const std::size_t longest = 2 * parameters.candidate_horizon;
  Sampler sampler(task);
  // A plant that goes wild takes ever more strides, so then a few runs must do.
  const double most_work = task.system.flow.slots.empty() ? infinity : 2e9;
  std::vector<std::vector<Vector>> runs;
  while (std::ssize(runs) < parameters.candidate_runs &&
         (runs.size() < 2 || sampler.work() < most_work)) {
    std::vector<Vector>& run = runs.emplace_back();
    const auto observe = [&](std::size_t step, const std::vector<Tape::Number>& state) {
      Vector point;
      for (const std::size_t slot : slots) point.push_back(state[slot].value);
      if (step == run.size() &&
          std::ranges::all_of(point, [](double x) { return std::abs(x) < 1e30; })) {
        run.push_back(std::move(point));
      }
    };
    Sampler::Trial trial =
        sampler.draw(std::min(task.property.last.value_or(longest), longest) + 1);
    sampler.run(trial, {.observe = observe});
  }
  work = sampler.work();
  return runs;
}

}  // namespace

// A state is measured from the mean of its step, so that what all runs do together does not count.
Features::Features(const Task& task, const std::vector<std::size_t>& slots)
    : spread_(slots.size(), Vector(slots.size())), change_(spread_), last_mean_(slots.size()) {
  const std::size_t size = slots.size();
  std::vector<std::vector<Vector>> runs = sample_runs(task, slots, work_);
  std::ranges::sort(runs, std::ranges::greater(), &std::vector<Vector>::size);
  std::vector<Interval> spans(size, {infinity, -infinity});
  double samples = 1;
  for (const auto& run : runs) samples += static_cast<double>(run.size());
  for (std::size_t step = 0; step < runs[0].size(); ++step) {
    task.context.check();
    while (runs.back().size() <= step) runs.pop_back();
    Vector mean(size);
    for (const auto& run : runs) add_scaled(mean, 1 / static_cast<double>(runs.size()), run[step]);
    last_mean_ = mean;
    for (std::vector<Vector>& run : runs) {
      for (std::size_t i = 0; i < size; ++i)
        spans[i] = hull(spans[i], Interval::point(run[step][i]));
      add_scaled(run[step], -1, mean);
      add_square(spread_, 1 / samples, run[step]);
      if (step == 0) continue;
      add_scaled(run[step - 1], -1, run[step]);
      add_square(change_, 1 / samples, run[step - 1]);
    }
  }
  work_ += samples * static_cast<double>(size * (300 + 10 * size));

  // A little noise on each coordinate keeps the directions that no run takes from being magnified.
  for (std::size_t i = 0; i < size; ++i) {
    const double span =
        spans[i].width() > 1e-9 * spans[i].magnitude() + 1e-30 ? spans[i].width() : 1;
    const double noise =
        task.context.parameters().reach_feature_noise * spread_[i][i] + 1e-8 * span * span;
    spread_[i][i] += noise;
    change_[i][i] += noise / 10;
  }
}

const Features::Frame& Features::of(const AbstractState::Pattern& pattern) {
  std::vector<bool> is_free;
  for (const auto& fixed : pattern) is_free.push_back(!fixed);
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = frames_.try_emplace(is_free);
  if (!is_new) return entry->second;

  std::vector<std::size_t> free;
  for (std::size_t i = 0; i < is_free.size(); ++i) {
    if (is_free[i]) free.push_back(i);
  }
  const auto restricted = [&](const std::vector<Vector>& matrix) {
    std::vector<Vector> part(free.size());
    for (std::size_t i = 0; i < free.size(); ++i) {
      for (const std::size_t j : free) part[i].push_back(matrix[free[i]][j]);
    }
    return part;
  };
  const Basis basis = diagonalise(restricted(change_), restricted(spread_));
  for (std::size_t k = 0; k < free.size(); ++k) {
    // A feature that explains little of any coordinate needs few squares.
    double explained = 0;
    for (std::size_t i = 0; i < free.size(); ++i)
      explained += std::pow(basis.columns[k][i], 2) / spread_[free[i]][free[i]];
    const double weight = std::sqrt(explained);
    Vector& row = entry->second.basis.rows.emplace_back(pattern.size());
    Vector& column = entry->second.basis.columns.emplace_back(pattern.size());
    for (std::size_t i = 0; i < free.size(); ++i) {
      row[free[i]] = basis.rows[k][i] * weight;
      column[free[i]] = basis.columns[k][i] / weight;
    }
    entry->second.centre.push_back(inner(row, last_mean_));
  }
  return entry->second;
}

double length_in(const Basis& features, std::span<const double> vector) {
  double length = 0;
  for (const Vector& row : features.rows) length = std::max(length, std::abs(inner(row, vector)));
  return length;
}

}  // namespace provenn::systems
