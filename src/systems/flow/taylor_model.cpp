#include "systems/flow/taylor_model.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <numeric>

namespace provenn::systems {
namespace {

// A power of the time near its middle m: it lies in value + slope · (time - m) + bend.
struct Power {
  Interval value{1, 1};
  Interval slope{};
  Interval bend{};
  Interval range{1, 1};
};

// The bend is half the second derivative somewhere in the range, times the squared distance.
std::vector<Power> powers_of(Interval times, std::size_t highest) {
  const Interval middle = Interval::point(times.middle());
  const Interval squared_distance = square(times - middle);
  std::vector<Power> powers(highest + 1);
  for (std::size_t k = 1; k <= highest; ++k) {
    const auto degree = static_cast<double>(k);
    powers[k].value = powers[k - 1].value * middle;
    powers[k].range = powers[k - 1].range * times;
    powers[k].slope = Interval::point(degree) * powers[k - 1].value;
    if (k > 1)
      powers[k].bend =
          Interval::point(degree * (degree - 1) / 2) * powers[k - 2].range * squared_distance;
  }
  return powers;
}

}  // namespace

void TaylorModel::reset(const Zonotope& start) {
  algebra.arithmetic.reset(start);
  inputs_.resize(start.rows.size());
  std::iota(inputs_.begin(), inputs_.end(), 0);
}

// x' = f(x) says that xₖ₊₁ = h · f(x)ₖ / (k + 1).
void TaylorModel::expand(const Segment& segment, double beginning, const Branches& branches) {
  segment_ = &segment;
  beginning_ = beginning;
  coefficients_.resize(std::ranges::max(segment.slots, {}, &Segment::Slot::order).order);
  coefficients_[0].assign(inputs_.begin(), inputs_.begin() + static_cast<std::ptrdiff_t>(size_));
  for (std::size_t k = 1; k < coefficients_.size(); ++k) {
    if (k == 1) {
      series_.start(inputs_, coefficients_.size() > 2);
      series_.branches = branches;
    } else {
      series_.extend(coefficients_[k - 1]);
    }
    const Interval factor = segment.duration / Interval::point(static_cast<double>(k));
    coefficients_[k].resize(size_);
    for (std::size_t i = 0; i < size_; ++i)
      coefficients_[k][i] = algebra.sum(std::array{Scaled<Number>{factor, series_.output(i)}}, {});
  }
}

// Time gets a symbol, so slots that move together stay together.
TaylorModel::Numbers TaylorModel::at(Interval shares) {
  assert(hull(shares, this->shares()) == this->shares());
  const bool is_end = shares.lower == this->shares().upper;
  const Interval times =
      is_end ? Interval::point(1)
             : intersect((shares - Interval::point(beginning_)) / Interval::point(segment_->share),
                         {0, 1});
  const std::vector<Power> powers = powers_of(times, coefficients_.size());
  const Number distance = algebra.any_in(times - Interval::point(times.middle()));
  Numbers moving;
  for (std::size_t i = 0; i < size_; ++i) {
    const Segment::Slot& slot = segment_->slots[i];
    Interval offset = slot.remainder * powers[slot.order].range;
    Interval slope;
    terms_.clear();
    for (std::size_t k = 0; k < slot.order; ++k) {
      const Interval range = algebra.range(coefficients_[k][i]);
      terms_.push_back({powers[k].value, coefficients_[k][i]});
      slope = slope + powers[k].slope * range;
      offset = offset + powers[k].bend * range;
    }
    terms_.push_back({slope, distance});
    moving.push_back(algebra.sum(terms_, offset, is_end ? slot.end : slot.tube));
  }
  return moving;
}

}  // namespace provenn::systems
