#include "systems/domains/container.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

namespace provenn::systems {
namespace {

Vector times(const std::vector<Vector>& rows, const Vector& vector) {
  Vector image;
  image.reserve(rows.size());
  for (const Vector& row : rows) image.push_back(inner(row, vector));
  return image;
}

// A set's generators on some coordinates, with one more for the error of each.
std::vector<Vector> generators_of(const Zonotope& set, const std::vector<std::size_t>& free) {
  std::vector<Vector> generators(set.symbols + free.size(), Vector(free.size()));
  for (std::size_t i = 0; i < free.size(); ++i) {
    const AffineForm& row = set.rows[free[i]];
    for (std::size_t j = 0; j < row.weights.size(); ++j) generators[j][i] = row.weights[j];
    generators[set.symbols + i][i] = row.error;
  }
  std::erase(generators, Vector(free.size()));
  return generators;
}

}  // namespace

// Each form's error is room that no generator uses, for the rounding in `covers`.
std::optional<Container> Container::around(const AbstractState& state, double factor) {
  constexpr double thickness = 1e-3;
  Container container;
  container.state_.fixed = state.fixed;
  Zonotope& set = container.state_.bounds;
  set = {state.bounds.rows, state.bounds.symbols};
  for (std::size_t i = 0; i < set.rows.size(); ++i) {
    AffineForm& row = set.rows[i];
    if (state.fixed[i]) continue;
    if (!(row.error + row.range.magnitude() < 1e30)) return std::nullopt;
    container.free_.push_back(i);
    const double size = row.range.width() + 1e-3 * row.range.magnitude() + 1e-9;
    row.weights.resize(++set.symbols);
    row.weights.back() = row.error + thickness * size;
    for (double& weight : row.weights) weight *= factor;
    row.error = 1e-7 * size;
    row.range = Interval::whole();
  }
  if (container.free_.empty() || !set.tighten()) return std::nullopt;
  Zonotope without_room = set;
  for (AffineForm& row : without_room.rows) row.error = 0;
  container.generators_ = generators_of(without_room, container.free_);
  container.whiten();
  return container;
}

// This finds Lewis weights (Cohen and Peng 2015), after which the loads are near 1, and
// Σ load · length · direction · directionᵀ = I.
void Container::whiten() {
  const std::size_t size = free_.size();
  lengths_.assign(generators_.size(), 1);
  loads_.resize(generators_.size());
  for (int round = 0; round < 6; ++round) {
    std::vector<Vector> moments(size, Vector(size));
    for (std::size_t j = 0; j < generators_.size(); ++j) {
      for (std::size_t i = 0; i < size; ++i)
        add_scaled(moments[i], generators_[j][i] / (lengths_[j] + 1e-100), generators_[j]);
    }
    whitening_ = diagonalise(moments, moments).rows;
    directions_.clear();
    for (std::size_t j = 0; j < generators_.size(); ++j) {
      const double length = normalise(directions_.emplace_back(times(whitening_, generators_[j])));
      loads_[j] = length / (std::exchange(lengths_[j], length) + 1e-100);
    }
  }
}

// Writes each vector as a sum of multiples of the generators, and tries to use each generator at
// most once in all. A vector first takes the few that point most nearly its way, by matching
// pursuit, and least squares spreads what is left over all of them.
std::vector<Vector> Container::express(const std::vector<Vector>& vectors) const {
  constexpr double most_matched = 0.92;
  std::vector<Vector> rests;
  rests.reserve(vectors.size());
  for (const Vector& vector : vectors) rests.push_back(times(whitening_, vector));
  std::vector<std::size_t> order(vectors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) { return -inner(rests[k], rests[k]); });

  std::vector<Vector> multiples(vectors.size(), Vector(generators_.size()));
  Vector unused(generators_.size(), most_matched);
  for (const std::size_t k : order) {
    Vector& rest = rests[k];
    const double length = std::sqrt(inner(rest, rest));
    for (int round = 0; round < 8; ++round) {
      const double left = std::sqrt(inner(rest, rest));
      std::optional<std::size_t> best;
      double along = 0.7 * left;
      for (std::size_t j = 0; j < generators_.size() && left > length / 200; ++j) {
        if (!(unused[j] * lengths_[j] > left / 50)) continue;
        if (const double found = inner(directions_[j], rest); std::abs(found) > std::abs(along))
          std::tie(best, along) = std::pair(j, found);
      }
      if (!best) break;
      const double multiple = std::clamp(along / lengths_[*best], -unused[*best], unused[*best]);
      add_scaled(rest, -multiple * lengths_[*best], directions_[*best]);
      multiples[k][*best] += multiple;
      unused[*best] -= std::abs(multiple);
    }
    for (std::size_t j = 0; j < generators_.size(); ++j)
      multiples[k][j] += loads_[j] * inner(directions_[j], rest);
  }
  return multiples;
}

// A zonotope lies in another if its generators and the step between the centres are sums of
// multiples of the other's generators, and the multiples of each add up to at most 1 (Sadraddini
// and Tedrake 2019). The multiples are guesses, so what they leave over must fit in the forms'
// room.
bool Container::covers(const AbstractState& state, double& work) const {
  const Zonotope& own = state_.bounds;
  for (std::size_t i = 0; i < own.rows.size(); ++i) {
    const Interval range = own.rows[i].range;
    const AffineForm& row = state.bounds.rows[i];
    if (state_.fixed[i] ? state_.fixed[i] != state.fixed[i]
                        : !std::isfinite(row.error) || hull(range, row.range) != range)
      return false;
  }
  std::vector<Vector> vectors = generators_of(state.bounds, free_);
  Vector left_over(free_.size());
  Vector& step = vectors.emplace_back();
  for (std::size_t i = 0; i < free_.size(); ++i) {
    step.push_back(state.bounds.rows[free_[i]].constant - own.rows[free_[i]].constant);
    left_over[i] = rounding_share(1) * std::abs(step[i]);
  }
  work += static_cast<double>(vectors.size() * generators_.size() * (150 + 30 * free_.size()));

  const std::vector<Vector> multiples = express(vectors);
  Vector sizes(free_.size());
  for (std::size_t j = 0; j < generators_.size(); ++j) {
    double used = 0;
    for (const Vector& each : multiples) used += std::abs(each[j]);
    if (!(used * (1 + rounding_share(vectors.size())) <= 1)) return false;
    for (std::size_t i = 0; i < free_.size(); ++i) sizes[i] += std::abs(generators_[j][i]);
  }
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    Vector rest = vectors[k];
    for (std::size_t j = 0; j < generators_.size(); ++j)
      add_scaled(rest, -multiples[k][j], generators_[j]);
    for (std::size_t i = 0; i < free_.size(); ++i) {
      left_over[i] += std::abs(rest[i]);
      sizes[i] += std::abs(vectors[k][i]);
    }
  }
  for (std::size_t i = 0; i < free_.size(); ++i) {
    const double rounding = rounding_share(generators_.size() + 2) * sizes[i] + underflow_per_size;
    if (!(2 * (left_over[i] + rounding) <= own.rows[free_[i]].error)) return false;
  }
  return true;
}

}  // namespace provenn::systems
