#include "bounds/crown.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "bounds/block_products.hpp"

namespace provenn {

void Crown::start(const Skeleton& skeleton, std::size_t objectives, std::size_t variables) {
  skeleton_ = &skeleton;
  objectives_ = objectives;
  lanes_ = kernels::padded(objectives);
  variables_ = std::max(variables, skeleton.inputs());
  const std::size_t size = variables_ * lanes_;
  if (coefficients_.size() < size) {
    coefficients_.resize(size);
    scaled_.resize(size);
  }
  std::fill_n(coefficients_.begin(), size, 0.0);
  offsets_.assign(lanes_, 0);
}

void Crown::add(std::size_t objective, double multiplier, const Row& row) {
  assert(objective < lanes_ && (row.columns.empty() || row.columns.back() < variables_));
  double* lane = coefficients_.data() + objective;
  for (std::size_t j = 0; j < row.columns.size(); ++j) {
    lane[row.columns[j] * lanes_] += multiplier * row.weights[j];
  }
  offsets_[objective] +=
      multiplier * row.constant - (std::abs(multiplier) * row.error + underflow_allowance);
}

void Crown::add_least(std::size_t count, std::vector<double>& sums) const {
  kernels_.substitute({.rows = count,
                       .lanes = lanes_,
                       .lines = skeleton_->flat_lines(),
                       .coefficients = coefficients_.data(),
                       .sums = sums.data()});
}

void Crown::run() {
  const Skeleton& skeleton = *skeleton_;
  for (auto block = skeleton.blocks().rbegin(); block != skeleton.blocks().rend(); ++block) {
    const std::size_t first = skeleton.inputs() + block->first_unit;
    if (first >= variables_) continue;
    const std::size_t count = std::min<std::size_t>(block->units, variables_ - first);
    const bool any = kernels_.substitute({.rows = count,
                                          .lanes = lanes_,
                                          .lines = skeleton.lines() + first,
                                          .coefficients = coefficients_.data() + first * lanes_,
                                          .scaled = scaled_.data(),
                                          .sums = offsets_.data()});
    if (!any) continue;
    multiply_backward<double>({skeleton.columns(*block), skeleton.weights(*block), count},
                              scaled_.data(), coefficients_.data(), lanes_);
  }
  bounds_ = offsets_;
  add_least(skeleton.inputs(), bounds_);
  if (const RegionShape* shape = skeleton.narrower_shape()) use_shape(*shape);
}

void Crown::use_shape(const RegionShape& shape) {
  shape_.reset(shape, skeleton_->box());
  for (std::size_t lane = 0; lane < objectives_; ++lane) {
    if (!std::isfinite(bounds_[lane])) continue;
    const double least = shape_.least(coefficients_.data() + lane, lanes_);
    bounds_[lane] = std::max(bounds_[lane], rounding::sum_down(offsets_[lane], least));
  }
}

void Crown::enclose(const Skeleton& skeleton, std::span<const Row> rows) {
  assert(rows.size() <= rows_at_once);
  std::size_t variables = 0;
  for (const Row& row : rows) {
    if (!row.columns.empty()) variables = std::max<std::size_t>(variables, row.columns.back() + 1);
  }
  start(skeleton, 2 * rows.size(), variables);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    double* const pairs = coefficients_.data() + 2 * i;
#pragma GCC unroll 4
    for (std::size_t j = 0; j < row.columns.size(); ++j) {
      const double weight = row.weights[j];
      double* pair = pairs + row.columns[j] * lanes_;
      pair[0] = weight;
      pair[1] = -weight;
    }
    offsets_[2 * i] = row.constant - row.error;
    offsets_[2 * i + 1] = -row.constant - row.error;
  }
  // The ranges alone cost little, and often do better where the lines are loose.
  flat_bounds_ = offsets_;
  add_least(variables_, flat_bounds_);
  run();
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    const double flat = flat_bounds_[lane];
    bounds_[lane] = std::max(bound(lane), std::isfinite(flat) ? flat : -infinity);
  }
}

}  // namespace provenn
