// Whether a point lies in a zonotope, with its facts and its ranges.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "solvers/dual_simplex.hpp"
#include "systems/domains/abstract_state.hpp"

namespace provenn::systems {

enum class Membership : std::uint8_t { inside, outside, unclear };

/// Whether some symbols from -1 to 1 put each form's weighted sum in its range. An LP proposes the
/// symbols, or multipliers that show that there are none, and either is checked here.
inline Membership find_symbols(std::size_t symbols, const std::vector<AffineForm>& forms) {
  Vector costs(symbols);
  for (std::size_t j = 0; j < symbols; ++j) costs[j] = 1 + std::sin(static_cast<double>(j)) / 2;
  DualSimplex program;
  program.reset(std::vector<Interval>(symbols, {-1, 1}), costs);
  for (const AffineForm& form : forms) program.add_row(form.weights, form.range);
  if (program.solve(200 + 20 * symbols) == DualSimplex::Status::optimal) {
    Vector point(symbols);
    for (std::size_t j = 0; j < symbols; ++j) point[j] = std::clamp(program.value(j), -1.0, 1.0);
    const bool fits = std::ranges::all_of(forms, [&](const AffineForm& form) {
      return (form.range + Interval{-1e-7, 1e-7}).contains(form.at(point));
    });
    return fits ? Membership::inside : Membership::unclear;
  }
  std::vector<long double> weights(symbols);
  long double room = 0;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const long double multiplier = program.multiplier(i);
    room += multiplier * (multiplier > 0 ? forms[i].range.upper : forms[i].range.lower);
    for (std::size_t j = 0; j < symbols; ++j) weights[j] += multiplier * forms[i].weights[j];
  }
  for (const long double weight : weights) room += std::abs(weight);
  return room < 0 ? Membership::outside : Membership::unclear;
}

/// The point may be off by the rounding of a simulation.
inline Membership membership(std::span<const long double> point, const AbstractState& state) {
  const Zonotope& set = state.bounds;
  std::vector<AffineForm> scaled;
  // Asks that the form, with its error, can lie from `lower` to `upper`. False if it cannot.
  const auto require = [&](const AffineForm& form, long double lower, long double upper) {
    long double spread = 0;
    for (const double weight : form.weights) spread += std::abs(weight);
    lower = std::max(lower - form.constant - form.error, -2 * spread);
    upper = std::min(upper - form.constant + form.error, 2 * spread);
    const bool can_meet = lower <= spread && upper >= -spread;  // It is false for a NaN.
    if (!can_meet) return false;
    if (lower <= -spread && upper >= spread) return true;
    AffineForm& row = scaled.emplace_back();
    for (const double weight : form.weights)
      row.weights.push_back(static_cast<double>(weight / spread));
    row.weights.resize(set.symbols);
    row.range = {static_cast<double>(lower / spread), static_cast<double>(upper / spread)};
    return true;
  };
  for (std::size_t i = 0; i < point.size(); ++i) {
    const long double slack = 1e-14L * (1 + std::abs(point[i]));
    const Interval range = set.rows[i].range;
    const bool is_in_range = range.lower - slack <= point[i] && point[i] <= range.upper + slack;
    if (!is_in_range || (state.fixed[i] && std::abs(state.fixed[i]->get_d() - point[i]) > slack) ||
        !require(set.rows[i], point[i] - slack, point[i] + slack)) {
      return Membership::outside;
    }
  }
  for (const AffineForm& fact : set.facts) {
    if (!require(fact, -infinity, 1e-14L)) return Membership::outside;
  }
  return scaled.empty() ? Membership::inside : find_symbols(set.symbols, scaled);
}

}  // namespace provenn::systems
