#include "bounds/lagrangian.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "bounds/block_products.hpp"

namespace provenn {

void Lagrangian::start(const Skeleton& skeleton, std::size_t objectives) {
  skeleton_ = &skeleton;
  lanes_ = kernels::padded(objectives);
  coefficients_.assign(skeleton.variables() * lanes_, 0);
  multipliers_.assign(skeleton.units().size() * lanes_, 0);
  constants_.assign(lanes_, 0);
  errors_.assign(lanes_, underflow_allowance);
  atoms_.clear();
}

void Lagrangian::add_atom(std::size_t objective, double multiplier, std::uint32_t atom) {
  assert(!(multiplier < 0));
  add(objective, multiplier, skeleton_->atom(atom));
  atoms_.push_back({objective, multiplier, atom});
}

void Lagrangian::add(std::size_t objective, double multiplier, const Row& row) {
  for (std::size_t j = 0; j < row.columns.size(); ++j) {
    coefficients_[row.columns[j] * lanes_ + objective] += multiplier * row.weights[j];
  }
  constants_[objective] += multiplier * row.constant;
  errors_[objective] += std::abs(multiplier) * row.error;
}

void Lagrangian::run() {
  const Skeleton& skeleton = *skeleton_;
  for (const Block& block : skeleton.blocks()) {
    const std::span<const double> multipliers(&multipliers_[block.first_unit * lanes_],
                                              block.units * lanes_);
    if (std::ranges::all_of(multipliers, [](double mu) { return mu == 0; })) continue;
    multiply_backward(matrix_of(skeleton, block), multipliers.data(), coefficients_.data(), lanes_);
  }
  for (std::size_t index = 0; index < skeleton.units().size(); ++index) {
    const Unit& unit = skeleton.units()[index];
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      constants_[lane] += multiplier(index, lane) * unit.constant;
      errors_[lane] += std::abs(multiplier(index, lane)) * unit.error;
    }
  }
}

double Lagrangian::bound(std::size_t objective, std::span<const Interval> box,
                         std::span<const Interval> bounds) const {
  const Skeleton& skeleton = *skeleton_;
  assert(box.size() == skeleton.inputs() && bounds.size() == skeleton.units().size());
  double sum = constants_[objective];
  double size = std::abs(sum);
  for (Variable input = 0; input < box.size(); ++input) {
    const double slope = coefficient(input, objective);
    const double least = slope * (slope > 0 ? box[input].lower : box[input].upper);
    sum += least;
    size += std::abs(least);
  }
  if (const RegionShape* shape = skeleton.narrower_shape();
      shape != nullptr && std::isfinite(sum)) {
    shape_.reset(*shape, box);
    const double least = shape_.least(coefficients_.data() + objective, lanes_);
    sum = std::max(sum, constants_[objective] + least);
    size += std::abs(sum);
  }
  for (std::size_t unit = 0; unit < bounds.size(); ++unit) {
    const double lambda = coefficient(box.size() + unit, objective);
    const double mu = multipliers_[unit * lanes_ + objective];
    const Interval range = bounds[unit];
    if (lambda == 0 && mu == 0) continue;
    if (const Function* function = skeleton.units()[unit].function) {
      const double least = least_difference(*function, lambda, mu, range);
      sum += least;
      size += std::abs(least);
      continue;
    }
    // A ReLU's term is linear on each side of zero.
    const auto at = [&](double z) { return lambda * std::max(z, 0.0) - mu * z; };
    sum += std::min({at(range.lower), at(range.clamp(0)), at(range.upper)});
    size += (std::abs(lambda) + std::abs(mu)) * range.magnitude();
  }
  const double bound = sum - (errors_[objective] + skeleton.rounding() * size);
  return std::isfinite(bound) ? bound : -infinity;
}

}  // namespace provenn
