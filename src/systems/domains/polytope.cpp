#include "systems/domains/polytope.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "kernels/kernels.hpp"

namespace provenn::systems::polytopes {

Maximiser::Maximiser(const Polytope& polytope, WorkMeter& meter)
    : polytope_(polytope),
      meter_(meter),
      unwatched_(kernels::padded(polytope.slabs.size()), Interval::whole()),
      point_(polytope.dimension()) {
  for (const Interval range : polytope.box)
    tolerance_ = std::max(tolerance_, 1e-12 * range.width());
  normals_.resize(unwatched_.size() * polytope.dimension());
  for (std::size_t i = 0; i < polytope.slabs.size(); ++i) {
    const auto& [normal, range] = polytope.slabs[i];
    assert(normal.size() <= polytope.dimension());
    for (std::size_t j = 0; j < normal.size(); ++j) normals_[j * unwatched_.size() + i] = normal[j];
    unwatched_[i] = range;
  }
  meter.work += static_cast<double>(10 * normals_.size() + 10000);
}

Support Maximiser::maximise(std::span<const double> direction) {
  meter_.context.check();
  const double found = bound(direction);
  return {found, point_};
}

double Maximiser::bound(std::span<const double> direction, double enough) {
  const std::size_t dimension = polytope_.dimension();
  costs_.assign(dimension, 0);
  add_scaled(costs_, -1, direction);

  // Rows that no longer bind slow every pivot, so past a few the LP starts afresh.
  if (is_warm_ && rows_.size() <= 8 + 4 * dimension) {
    const Status status = simplex_.change_costs(costs_, 20 + 4 * dimension, -enough);
    meter_.work += static_cast<double>((40 * rows_.size() + 400) * dimension + 4000);
    if (status == Status::optimal && -simplex_.cost() < enough) {
      const double found = dual_bound(direction);
      if (found <= enough) return found;
    }
    // Rounding builds up in a tableau. It shows as a gap between the bound and the point.
    if (add_broken_slabs(status) == Status::optimal) {
      const double found = dual_bound(direction);
      const double gap = found - inner(direction, point_);
      if (std::abs(gap) <= 1e-11 * size_on_box(direction) + 1e-100) return found;
    }
  }

  const Status status = add_broken_slabs(start({}));
  is_warm_ = status == Status::optimal;
  if (status == Status::infeasible) {
    if (dual_bound({}) < 0) return -infinity;
    // It is empty but for rounding. Without its last slab, the LP has multipliers for a bound.
    start({rows_.begin(), rows_.end() - (rows_.empty() ? 0 : 1)});
  }
  return dual_bound(direction);
}

Interval Maximiser::range(const Vector& direction) {
  const double upper = maximise(direction).bound;
  return {-maximise(negated(direction)).bound, upper};
}

Maximiser::Status Maximiser::start(const std::vector<std::size_t>& rows) {
  for (const std::size_t slab : rows_) unwatched_[slab] = polytope_.slabs[slab].range;
  rows_.clear();
  simplex_.reset(polytope_.box, costs_);
  for (const std::size_t slab : rows) add_row(slab);
  return simplex_.solve(50 + 10 * rows.size());
}

// Few of a polytope's slabs meet at the optimum, so one enters the LP only once it is broken.
Maximiser::Status Maximiser::add_broken_slabs(Status status) {
  while (true) {
    for (std::size_t i = 0; i < point_.size(); ++i)
      point_[i] = polytope_.box[i].clamp(simplex_.value(i));
    const auto broken = status == Status::optimal ? most_broken_slab(point_) : std::nullopt;
    if (!broken) return status;
    add_row(*broken);
    status = simplex_.solve(50 + 10 * point_.size());
    meter_.work += static_cast<double>((80 * rows_.size() + 600) * point_.size() + 6000);
  }
}

std::optional<std::size_t> Maximiser::most_broken_slab(const Vector& point) {
  numbers_.assign(unwatched_.size(), 0);
  kernels::widest().multiply_add({.rows = 1,
                                  .columns = numbers_.size(),
                                  .depth = point.size(),
                                  .left = point.data(),
                                  .left_depth_stride = 1,
                                  .right = {normals_.data(), numbers_.size()},
                                  .result = {numbers_.data()}});
  meter_.work += static_cast<double>(numbers_.size() * (10 + 2 * point.size()));
  std::optional<std::size_t> worst;
  double most = tolerance_;
  for (std::size_t i = 0; i < numbers_.size(); ++i) {
    const double excess =
        std::max(numbers_[i] - unwatched_[i].upper, unwatched_[i].lower - numbers_[i]);
    if (excess > most) {
      most = excess;
      worst = i;
    }
  }
  return worst;
}

void Maximiser::add_row(std::size_t slab) {
  numbers_ = polytope_.slabs[slab].normal;
  numbers_.resize(polytope_.dimension());
  simplex_.add_row(numbers_, polytope_.slabs[slab].range);
  rows_.push_back(slab);
  unwatched_[slab] = Interval::whole();
}

double Maximiser::size_on_box(std::span<const double> weights) const {
  double size = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    size += std::abs(weights[i]) * polytope_.box[i].magnitude();
  }
  return size;
}

double Maximiser::dual_bound(std::span<const double> direction) {
  dual_rows_.clear();
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (simplex_.multiplier(row) == 0) continue;
    const auto& [normal, range] = polytope_.slabs[rows_[row]];
    dual_rows_.push_back({simplex_.multiplier(row), normal, range});
  }
  return safe_dual_bound(direction, polytope_.box, dual_rows_);
}

bool contains(const Polytope& outer, const Polytope& inner, WorkMeter& meter) {
  assert(outer.dimension() == inner.dimension());
  for (std::size_t i = 0; i < outer.dimension(); ++i) {
    if (hull(outer.box[i], inner.box[i]) != outer.box[i]) return false;
  }
  Maximiser maximiser(inner, meter);
  return std::ranges::all_of(outer.slabs, [&](const Slab& slab) {
    const auto [lower, upper] = slab.range;
    return (upper == infinity || maximiser.maximise(slab.normal).bound <= upper) &&
           (lower == -infinity || maximiser.maximise(negated(slab.normal)).bound <= -lower);
  });
}

}  // namespace provenn::systems::polytopes
