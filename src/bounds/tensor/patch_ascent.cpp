#include "bounds/tensor/patch_ascent.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "base/parameters.hpp"
#include "bounds/tensor/least_changes.hpp"

namespace provenn {

std::array<double, PatchAscent::most_lanes> PatchAscent::run(std::size_t node,
                                                             std::span<const Objective> objectives,
                                                             std::size_t steps) {
  assert(!objectives.empty() && objectives.size() <= most_lanes);
  for (const Reached& reached : reached_) slots_[reached.unit] = 0;
  reached_.clear();
  slots_.resize(std::max(slots_.size(), bounds_.units().size()));
  lanes_ = objectives.size() <= 2 ? objectives.size() : (objectives.size() + 7) / 8 * 8;
  planes_.start(lanes_);
  uses_planes_ = steps > 0;
  std::array<double, most_lanes> best{};
  best.fill(-infinity);
  for (std::size_t step = 0;; ++step) {
    const auto least = substitute(node, objectives);
    bool is_enough = true;
    for (std::size_t lane = 0; lane < objectives.size(); ++lane) {
      best[lane] = std::max(best[lane], least[lane]);
      is_enough &= best[lane] > objectives[lane].enough;
    }
    if (is_enough || step == steps || visited_.empty()) return best;
    climb(AscentStep::after(step, steps, bounds_.context().parameters().stairs_rate));
  }
}

// A slope starts as whichever of 0 and 1 leaves less area.
PatchAscent::Reached& PatchAscent::reach(std::size_t unit) {
  if (slots_[unit] == 0) {
    const Interval range = bounds_.units()[unit].bounds;
    reached_.push_back({.unit = unit});
    reached_.back().alphas.fill(range.upper > -range.lower ? 1 : 0);
    if (const FirstLayer::Row* row = uses_planes_ ? first_layer_.row(unit) : nullptr) {
      reached_.back().row = row;
      reached_.back().thetas = planes_.add(*row);
    }
    slots_[unit] = reached_.size();
  }
  return reached_[slots_[unit] - 1];
}

// A ReLU is at least α times its argument, for any α from 0 to 1. In changes from a centre c that
// is the offset α · c - relu(c). The margin pays for the rounding here, and in the sum of all
// offsets.
void PatchAscent::replace(Reached& reached, const double* lambdas, auto lanes, double* sums) {
  const TensorBounds::Site& site = bounds_.sites()[reached.unit];
  const bool is_relu = bounds_.units()[reached.unit].function == nullptr;
  const double size = site.argument.magnitude() + site.output.magnitude();
  const double floor =
      -site.output.upper - 2 * bounds_.total_rounding() * size - underflow_allowance;
  const Line upper = reached.row == nullptr ? site.lines.upper : Line{};
  BackwardSweep<double>::Lanes multipliers;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const double alpha = reached.alphas[lane];
    const Line lower =
        is_relu ? Line{alpha, alpha * site.argument.lower + floor} : site.lines.lower;
    const double above = std::min(lambdas[lane], 0.0);
    const double below = lambdas[lane] - above;
    multipliers[lane] = below * lower.slope + above * upper.slope;
    sums[lane] += below * lower.offset + above * upper.offset;
    reached.lambdas[lane] = static_cast<float>(lambdas[lane]);
  }
  backward_.add_argument(site.node, site.element, multipliers.data(), lanes);
  if (reached.row != nullptr)
    planes_.substitute(*reached.row, reached.thetas, site.output, lambdas, sums);
}

BackwardSweep<double>::Lanes PatchAscent::substitute(std::size_t node,
                                                     std::span<const Objective> objectives) {
  backward_.start(lanes_, node - 1);
  for (std::size_t lane = 0; lane < objectives.size(); ++lane) {
    BackwardSweep<double>::Lanes factors{};
    factors[lane] = objectives[lane].sign;
    backward_.add_argument(node, objectives[lane].element, factors.data());
  }
  visited_.clear();
  BackwardSweep<double>::Lanes sums{};
  backward_.for_all_units([&](std::size_t unit, const double* lambdas, auto lanes) {
    replace(reach(unit), lambdas, lanes, sums.data());
    visited_.push_back(unit);
  });
  planes_.hand_over(backward_);
  return least_changes(bounds_, backward_, sums);
}

// Runs the relaxed patch from its worst corner, which gives each slope's gradient.
void PatchAscent::climb(const AscentStep& step) {
  std::ranges::sort(visited_);
  forward_.start(lanes_);
  backward_.for_inputs([&](std::size_t input, const double* slopes, std::size_t lanes) {
    const Interval change = bounds_[0].changes[input];
    float* corner = forward_.pass()[0].touch_element(input);
    for (std::size_t lane = 0; lane < lanes; ++lane)
      corner[lane] = static_cast<float>(slopes[lane] > 0 ? change.lower : change.upper);
    planes_.note_corner(input, corner, step.mean_share);
  });
  for (std::span<const std::size_t> rest = visited_; !rest.empty();) {
    const std::size_t node = bounds_.sites()[rest.front()].node;
    const std::span units(rest.begin(), std::ranges::lower_bound(rest, bounds_[node].end_unit()));
    rest = rest.subspan(units.size());
    forward_.advance_to(node);
    for (const std::size_t unit : units) run_unit(reach(unit), step);
    if (rest.empty()) return;
    forward_.advance_to(node + 1);
    for (const std::size_t unit : units)
      forward_.add_output(node, bounds_.sites()[unit].element, reach(unit).outputs.data());
    confine(node, units);
  }
}

// The gradient of a slope is λ times the unit's argument.
void PatchAscent::run_unit(Reached& reached, const AscentStep& step) {
  const TensorBounds::Site& site = bounds_.sites()[reached.unit];
  Floats changes{};
  forward_.add_argument(site.node, site.element, changes.data());
  Floats heights{};
  if (reached.row != nullptr)
    planes_.climb(*reached.row, reached.thetas, step.rate, heights.data());
  const bool is_relu = bounds_.units()[reached.unit].function == nullptr;
  const auto centre = static_cast<float>(site.argument.lower);
  const auto output = static_cast<float>(site.output.lower);
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    const auto on = [&](Line line) {
      return static_cast<float>(line.slope * changes[lane] + line.offset);
    };
    const float lambda = reached.lambdas[lane];
    const float argument = centre + changes[lane];
    float& alpha = reached.alphas[lane];
    const float lowest = is_relu ? alpha * argument - output : on(site.lines.lower);
    const float highest = reached.row != nullptr ? heights[lane] - output : on(site.lines.upper);
    reached.outputs[lane] = lambda > 0 ? lowest : highest;
    alpha = step.move_alpha(alpha, std::max(lambda, 0.0F) * argument, reached.means[lane]);
  }
}

// A forward sweep spreads beyond the patch, where it serves nothing. So it goes on only from the
// positions whose units were reached, and from those that have none.
void PatchAscent::confine(std::size_t node, std::span<const std::size_t> units) {
  tensor::Batch<float>& batch = forward_.pass()[node];
  const auto& first_units = bounds_[node].first_units;
  for (const std::uint32_t position : batch.positions()) {
    const std::size_t first = first_units[position];
    if (first < first_units[position + 1] && !std::ranges::binary_search(units, first))
      std::fill_n(batch.touch(position), batch.stride(), 0);
  }
}

}  // namespace provenn
