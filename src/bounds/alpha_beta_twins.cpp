// The part of `AlphaBetaCrown` that bounds twins by their planes, and splits them together.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "bounds/alpha_beta_crown.hpp"

namespace provenn {

void AlphaBetaCrown::start_twins() {
  if (network_.twins.empty()) return;
  twins_.assign(units_, {});
  partners_.resize(units_);
  std::iota(partners_.begin(), partners_.end(), 0);
  for (const Twin& twin : network_.twins) {
    if (twin.second >= units_) continue;
    twins_[twin.second].twin = &twin;
    twins_[twin.second].is_used.fill(twin.is_tighter() ? 1 : 0);
    std::swap(partners_[twin.first], partners_[twin.second]);
  }
}

// A split narrows the twin's bounds to within the difference, which makes its own lines tight.
void AlphaBetaCrown::split_twin(std::size_t lane, const Lane& problem, const Split& split) {
  const std::uint32_t unit = split.constraint.unit;
  const std::uint32_t partner = partners_[unit];
  const Unit& other = network_.units[partner];
  if (partner == unit || other.function != nullptr) return;
  TwinLanes& twins = twins_[std::max(unit, partner)];
  twins.is_used[lane] = 0;
  const auto is_of_partner = [&](const Split& each) { return each.constraint.unit == partner; };
  if (std::ranges::any_of(problem.splits, is_of_partner)) return;
  const Interval difference = partner > unit ? twins.twin->difference : -twins.twin->difference;
  const UnitLines lines = lines_of(nullptr, intersect(other.bounds, split.bounds + difference));
  lower_[partner].set(lane, lines.lower);
  upper_[partner].set(lane, lines.upper);
}

// As in `Crown`, the planes take what the coefficients of twins have in common.
void AlphaBetaCrown::take_difference(TwinLanes& twins) {
  const Twin& twin = *twins.twin;
  const auto& [lower, upper] = twin.planes;
  Lanes& first = coefficients_[inputs_ + twin.first];
  Lanes& second = coefficients_[inputs_ + twin.second];
  for (std::size_t i = 0; i < lanes; ++i) {
    const float common = twins.common[i] = twins.is_used[i] * common_part(first[i], second[i]);
    const float below = std::max(common, 0.0F);
    const auto mixed = [&](double of_lower, double of_upper) {
      return below * static_cast<float>(of_lower) + (common - below) * static_cast<float>(of_upper);
    };
    first[i] += common;
    second[i] -= common;
    multipliers_[twin.first][i] -= mixed(lower.first, upper.first);
    multipliers_[twin.second][i] += mixed(lower.second, upper.second);
    estimates_[i] += mixed(lower.offset, upper.offset);
  }
}

// The unit whose coefficient the planes have taken whole has the other's output, and their plane.
void AlphaBetaCrown::run_difference(const TwinLanes& twins) {
  const Twin& twin = *twins.twin;
  Lanes& first = values_[inputs_ + twin.first];
  Lanes& second = values_[inputs_ + twin.second];
  for (std::size_t i = 0; i < lanes; ++i) {
    if (twins.common[i] == 0) continue;
    const TwinPlane& plane = twins.common[i] > 0 ? twin.planes.lower : twin.planes.upper;
    const auto change =
        static_cast<float>(plane.at(arguments_[twin.first][i], arguments_[twin.second][i]));
    if (coefficients_[inputs_ + twin.second][i] == 0) {
      second[i] = first[i] + change;
    } else {
      first[i] = second[i] - change;
    }
  }
}

// How far the planes of a unit and its twin are from their true difference, where the ascent is.
double AlphaBetaCrown::cost_of_planes(std::size_t lane, std::uint32_t unit) const {
  if (twins_.empty() || partners_[unit] == unit) return 0;
  const TwinLanes& twins = twins_[std::max(unit, partners_[unit])];
  const Twin& twin = *twins.twin;
  const double common = twins.common[lane];
  const double z = mean_arguments_[twin.first][lane];
  const double other = mean_arguments_[twin.second][lane];
  const Function* function = network_.units[unit].function;
  const double change = function != nullptr ? function->value(other) - function->value(z)
                                            : std::max(other, 0.0) - std::max(z, 0.0);
  const auto& [lower, upper] = twin.planes;
  const double gap = upper.at(z, other) - lower.at(z, other);
  return std::abs(common) *
         (std::abs(change - (common > 0 ? lower : upper).at(z, other)) + 0.1 * gap);
}

}  // namespace provenn
