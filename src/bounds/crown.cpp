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

// Where twins have coefficients of opposite signs, their planes bound the part that they have in
// common, and their own lines the rest. Both coefficients are complete when the second's turn
// comes.
void Crown::take_differences(std::size_t first_unit, std::size_t count) {
  const Skeleton& skeleton = *skeleton_;
  for (std::size_t unit = first_unit; unit < first_unit + count; ++unit) {
    const Twin* twin = skeleton.twin_of(unit);
    if (twin == nullptr || twin->second != unit || !twin->is_tighter()) continue;
    double* const first = &coefficients_[(skeleton.inputs() + twin->first) * lanes_];
    double* const second = &coefficients_[(skeleton.inputs() + unit) * lanes_];
    double* const common = &differences_[(twin - skeleton.twins().data()) * lanes_];
    const double below = twin->folded.lower.offset;
    const double above = twin->folded.upper.offset;
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      const double part = common[lane] = common_part(first[lane], second[lane]);
      first[lane] += part;
      second[lane] -= part;
      offsets_[lane] += part * (part > 0 ? below : above);
    }
  }
}

// Adds the slopes of the planes to those of the units' own lines. The coefficients, which only
// guide the search from here on, get back what the planes cost.
void Crown::add_differences(std::size_t first_unit, std::size_t count) {
  const Skeleton& skeleton = *skeleton_;
  for (std::size_t unit = first_unit; unit < first_unit + count; ++unit) {
    const Twin* twin = skeleton.twin_of(unit);
    if (twin == nullptr || !twin->is_tighter()) continue;
    const double* const common = &differences_[(twin - skeleton.twins().data()) * lanes_];
    double* const scaled = &scaled_[(unit - first_unit) * lanes_];
    double* const own = &coefficients_[(skeleton.inputs() + unit) * lanes_];
    const bool is_second = twin->second == unit;
    const auto& [lower, upper] = twin->folded;
    const double below = is_second ? lower.second : -lower.first;
    const double above = is_second ? upper.second : -upper.first;
    const double share = is_second ? twin->gap_share : -twin->gap_share;
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      scaled[lane] += common[lane] * (common[lane] > 0 ? below : above);
      own[lane] += common[lane] * share;
    }
  }
}

void Crown::run() {
  const Skeleton& skeleton = *skeleton_;
  const bool has_twins = !skeleton.twins().empty();
  differences_.assign(skeleton.twins().size() * lanes_, 0);
  for (auto block = skeleton.blocks().rbegin(); block != skeleton.blocks().rend(); ++block) {
    const std::size_t first = skeleton.inputs() + block->first_unit;
    if (first >= variables_) continue;
    const std::size_t count = std::min<std::size_t>(block->units, variables_ - first);
    if (has_twins) take_differences(block->first_unit, count);
    const bool any = kernels_.substitute({.rows = count,
                                          .lanes = lanes_,
                                          .lines = skeleton.lines() + first,
                                          .coefficients = coefficients_.data() + first * lanes_,
                                          .scaled = scaled_.data(),
                                          .sums = offsets_.data()});
    if (has_twins) add_differences(block->first_unit, count);
    if (!any && !has_twins) continue;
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
