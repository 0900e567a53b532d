// The part of `AlphaBetaCrown` that bounds twins by their planes, and splits them together.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "bounds/alpha_beta_crown.hpp"

namespace provenn {
namespace {

std::vector<std::array<TwinPlanes, 2>> relax_halves(const RelaxedNetwork& network) {
  std::vector<std::array<TwinPlanes, 2>> halves(network.units.size());
  for (const Twin& twin : network.twins) {
    if (network.units[twin.first].function != nullptr) continue;
    for (const std::uint32_t unit : {twin.first, twin.second}) {
      for (const bool is_on : {false, true}) {
        TwinRange range{network.units[twin.first].bounds, network.units[twin.second].bounds,
                        twin.difference};
        Interval& own = unit == twin.first ? range.first : range.second;
        (is_on ? own.lower : own.upper) = 0;
        range = range.narrowed();
        halves[unit][is_on ? 1 : 0] =
            range.empty() ? twin.planes : relax_twins(nullptr, range, range.centre());
      }
    }
  }
  return halves;
}

}  // namespace

void AlphaBetaCrown::start_twins() {
  if (network_.twins.empty()) return;
  if (halves_.empty()) halves_ = relax_halves(network_);
  twins_.assign(units_, {});
  partners_.resize(units_);
  std::iota(partners_.begin(), partners_.end(), 0);
  for (const Twin& twin : network_.twins) {
    if (twin.second >= units_) continue;
    twins_[twin.second].twin = &twin;
    twins_[twin.second].planes.fill(twin.is_tighter() ? &twin.planes : nullptr);
    std::swap(partners_[twin.first], partners_[twin.second]);
  }
}

// A split confines the twin to within the difference. Planes for that start the lane where its
// own lines would need many steps to get. Once both units are split, those lines are exact.
void AlphaBetaCrown::split_twin(std::size_t lane, const Split& split) {
  const std::uint32_t unit = split.constraint.unit;
  if (partners_[unit] == unit || network_.units[unit].function != nullptr) return;
  TwinLanes& twins = twins_[std::max(unit, partners_[unit])];
  const bool is_first_split = twins.planes[lane] == &twins.twin->planes;
  twins.planes[lane] = is_first_split ? &halves_[unit][split.bounds.upper > 0 ? 1 : 0] : nullptr;
}

const AlphaBetaCrown::TwinLanes* AlphaBetaCrown::twins_with_planes(std::size_t lane,
                                                                   std::uint32_t unit) const {
  if (twins_.empty() || partners_[unit] == unit) return nullptr;
  const TwinLanes& twins = twins_[std::max(unit, partners_[unit])];
  return twins.planes[lane] != nullptr ? &twins : nullptr;
}

// A plane climbs no more than the difference over the whole of a unit's range. A multiplier that
// moved in larger steps would swamp it.
float AlphaBetaCrown::scale_of_tilt(const TwinLanes& twins, std::size_t lane, Interval bounds) {
  constexpr double tilt_steps = 10;  // The ascent's rate is a small share of this.
  return static_cast<float>(tilt_steps * std::abs(twins.common[lane]) *
                            twins.twin->difference.magnitude() / bounds.width());
}

// As in `Crown`, the planes take what the coefficients of twins have in common.
void AlphaBetaCrown::take_difference(TwinLanes& twins) {
  const Twin& twin = *twins.twin;
  Lanes& first = coefficients_[inputs_ + twin.first];
  Lanes& second = coefficients_[inputs_ + twin.second];
  for (std::size_t i = 0; i < lanes; ++i) {
    if (twins.planes[i] == nullptr) continue;
    const float common = twins.common[i] = common_part(first[i], second[i]);
    const TwinPlane& plane = common > 0 ? twins.planes[i]->lower : twins.planes[i]->upper;
    first[i] += common;
    second[i] -= common;
    multipliers_[twin.first][i] -= common * static_cast<float>(plane.first);
    multipliers_[twin.second][i] += common * static_cast<float>(plane.second);
    estimates_[i] += common * static_cast<float>(plane.offset);
  }
}

// The unit whose coefficient the planes have taken whole has the other's output, and their plane.
void AlphaBetaCrown::run_difference(const TwinLanes& twins) {
  const Twin& twin = *twins.twin;
  Lanes& first = values_[inputs_ + twin.first];
  Lanes& second = values_[inputs_ + twin.second];
  for (std::size_t i = 0; i < lanes; ++i) {
    if (twins.common[i] == 0) continue;
    const TwinPlane& plane = twins.common[i] > 0 ? twins.planes[i]->lower : twins.planes[i]->upper;
    const auto change =
        static_cast<float>(plane.at(arguments_[twin.first][i], arguments_[twin.second][i]));
    if (coefficients_[inputs_ + twin.second][i] == 0) {
      second[i] = first[i] + change;
    } else {
      first[i] = second[i] - change;
    }
  }
}

// How far the planes of twins are from their true difference, where the ascent is. Of two ReLUs it
// is laid on the one that the bound subtracts, since the other is convex and needs no split.
double AlphaBetaCrown::cost_of_planes(const TwinLanes& twins, std::size_t lane,
                                      std::uint32_t unit) const {
  const Twin& twin = *twins.twin;
  const double common = twins.common[lane];
  const double z = mean_arguments_[twin.first][lane];
  const double other = mean_arguments_[twin.second][lane];
  const Function* function = network_.units[unit].function;
  if (function == nullptr && (common > 0) != (unit == twin.first)) return 0;
  const double change = function != nullptr ? function->value(other) - function->value(z)
                                            : std::max(other, 0.0) - std::max(z, 0.0);
  const auto& [lower, upper] = *twins.planes[lane];
  constexpr double gap_share =
      0.2;  // The ascent's point is only a mean, so the whole gap counts too.
  const double gap = upper.at(z, other) - lower.at(z, other);
  return std::abs(common) *
         (std::abs(change - (common > 0 ? lower : upper).at(z, other)) + gap_share * gap);
}

}  // namespace provenn
