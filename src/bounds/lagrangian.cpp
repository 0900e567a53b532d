#include "bounds/lagrangian.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "bounds/block_products.hpp"

namespace provenn {
namespace {

// These two add the scale of their rounding errors to `size`.
inline double least_of(const Function* function, UnitTerm term, Interval range, double& size) {
  const double lambda = term.lambda;
  const double mu = term.mu;
  if (lambda == 0 && mu == 0) return 0;
  if (function != nullptr) {
    const double least = least_difference(*function, lambda, mu, range);
    size += std::abs(least);
    return least;
  }
  // A ReLU's term is linear on each side of zero.
  const auto at = [&](double z) { return lambda * std::max(z, 0.0) - mu * z; };
  size += (std::abs(lambda) + std::abs(mu)) * range.magnitude();
  return std::min({at(range.lower), at(range.clamp(0)), at(range.upper)});
}

// The terms of twin ReLUs are least together, at a corner of their hexagon. So a split of one tells
// on the other too. Smooth twins may use their planes, as `Crown` does.
double least_of(const Function* function, const Twin& twin, UnitTerm first, UnitTerm second,
                std::span<const Interval> bounds, double& size) {
  const TwinRange range{bounds[twin.first], bounds[twin.second], twin.difference};
  if (function == nullptr) {
    const double least = std::min(least_of_twins(first, second, range), largest_magnitude);
    size += std::abs(least);
    return least;
  }
  const double apart =
      least_of(function, first, range.first, size) + least_of(function, second, range.second, size);
  const double common = common_part(first.lambda, second.lambda);
  if (common == 0) return apart;
  const TwinPlane& plane = common > 0 ? twin.planes.lower : twin.planes.upper;
  const auto rest_of = [&](UnitTerm term, double part, double slope, Interval own) {
    size += std::abs(term.lambda) * function->enclose(own).magnitude() +
            (std::abs(term.mu) + std::abs(part * slope)) * own.magnitude();
    return least_of(function, {term.lambda - part, term.mu - part * slope}, own, size);
  };
  size += std::abs(common * plane.offset);
  return std::max(apart, common * plane.offset + rest_of(first, -common, plane.first, range.first) +
                             rest_of(second, common, plane.second, range.second));
}

}  // namespace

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
  const auto term_of = [&](std::size_t unit) {
    return UnitTerm{coefficient(box.size() + unit, objective),
                    multipliers_[unit * lanes_ + objective]};
  };
  for (std::size_t unit = 0; unit < bounds.size(); ++unit) {
    const Function* function = skeleton.units()[unit].function;
    const Twin* twin = skeleton.twin_of(unit);
    if (twin == nullptr) {
      sum += least_of(function, term_of(unit), bounds[unit], size);
    } else if (twin->second == unit) {
      sum += least_of(function, *twin, term_of(twin->first), term_of(unit), bounds, size);
    }
  }
  const double bound = sum - (errors_[objective] + skeleton.rounding() * size);
  return std::isfinite(bound) ? bound : -infinity;
}

}  // namespace provenn
