#include "solvers/dual_simplex.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "kernels/kernels.hpp"

namespace provenn {
namespace {

constexpr std::size_t none = -1;
// Both tolerances are relative. They steer the pivots only, since callers check every result.
constexpr double feasibility_tolerance = 1e-12;
constexpr double pivot_tolerance = 1e-9;

void add_multiple(std::span<double> target, double factor, std::span<const double> source) {
  for (std::size_t j = 0; j < target.size(); ++j) target[j] += factor * source[j];
}

}  // namespace

// With every column at its cheaper end, the start is dual feasible.
void DualSimplex::reset(std::span<const Interval> ranges, std::span<const double> costs) {
  assert(costs.size() == ranges.size());
  columns_ = ranges.size();
  ranges_.assign(ranges.begin(), ranges.end());
  costs_.assign(costs.begin(), costs.end());
  reduced_costs_ = costs_;
  work_ = 0;
  values_.resize(columns_);
  for (std::size_t j = 0; j < columns_; ++j) {
    values_[j] = costs[j] >= 0 ? ranges[j].lower : ranges[j].upper;
  }
  nonbasic_.resize(columns_);
  std::iota(nonbasic_.begin(), nonbasic_.end(), 0);
  basic_.clear();
  tableau_.clear();
}

void DualSimplex::add_row(std::span<const double> coefficients, Interval range) {
  assert(coefficients.size() == columns_);
  const std::size_t row = basic_.size();
  tableau_.resize(tableau_.size() + columns_);
  const auto added = tableau_row(row);
  for (std::size_t j = 0; j < columns_; ++j) {
    if (nonbasic_[j] < columns_) added[j] = coefficients[nonbasic_[j]];
  }
  for (std::size_t i = 0; i < row; ++i) {
    if (basic_[i] < columns_) add_multiple(added, coefficients[basic_[i]], tableau_row(i));
  }
  basic_.push_back(values_.size());
  ranges_.push_back(range);
  values_.push_back(
      std::inner_product(coefficients.begin(), coefficients.end(), values_.begin(), 0.0));
}

void DualSimplex::narrow_column(std::size_t column, Interval range) {
  ranges_[column] = range;
  const auto place = std::ranges::find(nonbasic_, column);
  if (place == nonbasic_.end()) return;
  const double end = range.clamp(values_[column]);
  move(place - nonbasic_.begin(), end - values_[column]);
  values_[column] = end;
}

std::size_t DualSimplex::most_violated_row() const {
  std::size_t worst = none;
  double most = 0;
  for (std::size_t i = 0; i < basic_.size(); ++i) {
    const double value = values_[basic_[i]];
    const double violation = std::abs(value - ranges_[basic_[i]].clamp(value));
    if (violation > most && violation > feasibility_tolerance * std::abs(value)) {
      most = violation;
      worst = i;
    }
  }
  return worst;
}

// The long-step ratio test: a column whose whole range cannot mend the row flips to its other end,
// and the first that can mend it enters.
std::size_t DualSimplex::entering_column(std::size_t row) {
  const std::size_t leaving = basic_[row];
  const double needed = ranges_[leaving].clamp(values_[leaving]) - values_[leaving];
  const auto entries = tableau_row(row);
  double largest = 0;
  for (const double entry : entries) largest = std::max(largest, std::abs(entry));

  // Which columns can move is as good as random, so this loop has no branch.
  breakpoints_.resize(columns_);
  std::size_t count = 0;
  for (std::size_t j = 0; j < columns_; ++j) {
    const Interval range = ranges_[nonbasic_[j]];
    const double value = values_[nonbasic_[j]];
    const std::array is_free{value != range.lower, value != range.upper};
    breakpoints_[count] = {std::abs(reduced_costs_[j] / entries[j]), j};
    count += static_cast<std::size_t>(std::abs(entries[j]) > pivot_tolerance * largest) &
             static_cast<std::size_t>(
                 is_free[static_cast<std::size_t>((entries[j] > 0) == (needed > 0))]);
  }
  breakpoints_.resize(count);

  double remaining = std::abs(needed);
  for (std::size_t flips = 0; !breakpoints_.empty(); ++flips) {
    // Most steps flip few columns or none, and are done before a heap would be built.
    constexpr std::size_t few = 4;
    if (flips == few) std::ranges::make_heap(breakpoints_, std::greater(), &Breakpoint::ratio);
    if (flips >= few) std::ranges::pop_heap(breakpoints_, std::greater(), &Breakpoint::ratio);
    const auto next = flips < few ? std::ranges::min_element(breakpoints_, {}, &Breakpoint::ratio)
                                  : breakpoints_.end() - 1;
    const std::size_t column = next->column;
    const Interval range = ranges_[nonbasic_[column]];
    remaining -= std::abs(entries[column]) * range.width();
    if (!(remaining > feasibility_tolerance * std::abs(needed))) return column;
    double& value = values_[nonbasic_[column]];
    const double other_end = value == range.lower ? range.upper : range.lower;
    move(column, other_end - value);
    value = other_end;
    *next = breakpoints_.back();
    breakpoints_.pop_back();
  }
  return none;
}

void DualSimplex::move(std::size_t column, double change) {
  values_[nonbasic_[column]] += change;
  for (std::size_t i = 0; i < basic_.size(); ++i) {
    values_[basic_[i]] += tableau_[i * columns_ + column] * change;
  }
}

// The row's variable leaves the basis at `end`.
void DualSimplex::pivot(std::size_t row, std::size_t column, double end) {
  const auto solved = tableau_row(row);
  const double inverse = 1 / solved[column];
  const std::size_t leaving = basic_[row];
  move(column, (end - values_[leaving]) * inverse);
  values_[leaving] = end;

  for (double& entry : solved) entry *= -inverse;
  solved[column] = inverse;
  add_multiple(reduced_costs_, std::exchange(reduced_costs_[column], 0), solved);
  touched_rows_.resize(basic_.size());
  factors_.resize(basic_.size());
  std::size_t touched = 0;
  for (std::uint32_t i = 0; i < basic_.size(); ++i) {
    double& entry = tableau_[i * columns_ + column];
    if (i == row || entry == 0) continue;
    touched_rows_[touched] = i;
    factors_[touched++] = std::exchange(entry, 0);
  }
  kernels::widest().multiply_add({.rows = touched,
                                  .columns = columns_,
                                  .depth = 1,
                                  .left = factors_.data(),
                                  .left_row_stride = 1,
                                  .right = {solved.data()},
                                  .result = {tableau_.data(), columns_, touched_rows_.data()}});
  work_ += static_cast<double>((2 * touched + 32) * columns_ + 32 * basic_.size());
  std::swap(basic_[row], nonbasic_[column]);
}

void DualSimplex::read_multipliers(std::span<const double> combination, double sign) {
  multipliers_.assign(basic_.size(), 0);
  for (std::size_t j = 0; j < columns_; ++j) {
    if (nonbasic_[j] >= columns_) multipliers_[nonbasic_[j] - columns_] = -sign * combination[j];
  }
}

double DualSimplex::cost() const {
  return std::inner_product(costs_.begin(), costs_.end(), values_.begin(), 0.0);
}

DualSimplex::Status DualSimplex::solve(std::size_t most_pivots, double enough) {
  for (std::size_t pivots = 0;; ++pivots) {
    const std::size_t row = cost() > enough ? none : most_violated_row();
    if (row == none || pivots == most_pivots) {
      read_multipliers(reduced_costs_, 1);
      return row == none ? Status::optimal : Status::gave_up;
    }
    const std::size_t leaving = basic_[row];
    const double sign = values_[leaving] > ranges_[leaving].upper ? 1 : -1;
    const std::size_t column = entering_column(row);
    if (column == none) {
      read_multipliers(tableau_row(row), sign);
      if (leaving >= columns_) multipliers_[leaving - columns_] = sign;
      return Status::infeasible;
    }
    pivot(row, column, ranges_[leaving].clamp(values_[leaving]));
  }
}

// Which columns have room to move downhill is as good as random, so this loop has no branch: a
// huge factor lets any room at all open a column's whole slope.
DualSimplex::Descent DualSimplex::steepest_descent() const {
  Descent descent{none};
  double steepest = 0;
  double largest = 0;
  for (std::size_t j = 0; j < columns_; ++j) {
    const Interval range = ranges_[nonbasic_[j]];
    const std::array ends{range.upper, range.lower};
    const double end = ends[static_cast<std::size_t>(reduced_costs_[j] > 0)];
    const double room = std::min(std::abs(end - values_[nonbasic_[j]]), 1e100);
    const double slope = std::abs(reduced_costs_[j]);
    const double open_slope = std::min(slope, room * 1e200);
    largest = std::max(largest, slope);
    descent.most_gain += slope * room;
    descent.column = open_slope > steepest ? j : descent.column;
    steepest = std::max(steepest, open_slope);
  }
  if (!(steepest > feasibility_tolerance * largest)) descent.column = none;
  return descent;
}

// Moves a column downhill until it meets its other end, or a row meets one of its own.
void DualSimplex::advance(std::size_t column) {
  const double sign = reduced_costs_[column] > 0 ? -1 : 1;
  const std::size_t entering = nonbasic_[column];
  const double end = sign > 0 ? ranges_[entering].upper : ranges_[entering].lower;
  double length = std::abs(end - values_[entering]);
  std::size_t blocking = none;
  for (std::size_t i = 0; i < basic_.size(); ++i) {
    const double rate = sign * tableau_[i * columns_ + column];
    if (!(std::abs(rate) > pivot_tolerance)) continue;
    const Interval range = ranges_[basic_[i]];
    const double value = values_[basic_[i]];
    const double inverse = 1 / rate;
    const double room = std::max((range.lower - value) * inverse, (range.upper - value) * inverse);
    blocking = room < length ? i : blocking;
    length = std::min(length, room);
  }
  if (blocking != none) {
    const Interval range = ranges_[basic_[blocking]];
    pivot(blocking, column, sign * tableau_row(blocking)[column] > 0 ? range.upper : range.lower);
  } else if (std::isfinite(end)) {
    move(column, end - values_[entering]);
    values_[entering] = end;
  }
}

DualSimplex::Status DualSimplex::change_costs(std::span<const double> costs,
                                              std::size_t most_pivots, double enough) {
  assert(costs.size() == columns_);
  costs_.assign(costs.begin(), costs.end());
  for (std::size_t j = 0; j < columns_; ++j) {
    reduced_costs_[j] = nonbasic_[j] < columns_ ? costs_[nonbasic_[j]] : 0;
  }
  for (std::size_t i = 0; i < basic_.size(); ++i) {
    if (basic_[i] < columns_) add_multiple(reduced_costs_, costs_[basic_[i]], tableau_row(i));
  }
  for (std::size_t pivots = 0;; ++pivots) {
    const auto [column, most_gain] = steepest_descent();
    const bool is_done = column == none || cost() - most_gain > enough;
    if (is_done || pivots == most_pivots) {
      read_multipliers(reduced_costs_, 1);
      return is_done ? Status::optimal : Status::gave_up;
    }
    advance(column);
  }
}

}  // namespace provenn
