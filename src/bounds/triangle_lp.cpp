#include "bounds/triangle_lp.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <tuple>

#include "base/parameters.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

// A solution that breaks a ReLU by less than this share of its width is worth no row or split.
constexpr double negligible = 1e-9;

double chord_slope(const Unit& unit) { return unit.bounds.upper / unit.bounds.width(); }

}  // namespace

bool TriangleLp::suits(const Skeleton& skeleton) {
  return std::ranges::all_of(skeleton.units(), [](const Unit& unit) {
    return unit.function == nullptr ? unit.bounds.upper > 0 : is_staircase(unit.function);
  });
}

void TriangleLp::lay_out(const Skeleton& skeleton, std::span<const Interval> box,
                         std::span<const Interval> bounds) {
  assert(box.size() == skeleton.inputs() && bounds.size() == skeleton.units().size());
  skeleton_ = &skeleton;
  box_ = box;
  bounds_.assign(bounds.begin(), bounds.end());
  floor_rows_.assign(bounds.size(), absent);
  chord_rows_.assign(bounds.size(), absent);
  atom_rows_.assign(skeleton.atoms(), absent);
  line_rows_.clear();
  plane_rows_.clear();
  rows_ = 0;
  columns_.assign(box.begin(), box.end());
  for (std::size_t unit = 0; unit < bounds.size(); ++unit) {
    const Function* function = skeleton.units()[unit].function;
    columns_.push_back(function == nullptr ? max(bounds[unit], Interval{})
                                           : function->enclose(bounds[unit]));
  }
  numbers_.assign(columns_.size() + 1, 0);
}

// The costs must be in `numbers_`.
void TriangleLp::open(Interval greatest, bool is_large) {
  columns_.push_back(greatest);
  lp_.reset(columns_, numbers_, is_large);
  for (std::size_t unit = 0; unit < bounds_.size(); ++unit) {
    if (skeleton_->units()[unit].function == nullptr && bounds_[unit].lower >= 0)
      set_phase(unit, true);
  }
}

// The simplex needs a finite range for each column, and this one must never bind.
Interval TriangleLp::range_of_greatest(std::span<const std::uint32_t> atoms) const {
  double lowest = 0;
  for (const std::uint32_t atom : atoms) {
    const Row row = skeleton_->atom(atom);
    double low = row.constant;
    for (Variable j = 0; j < columns_.size(); ++j) {
      low += std::min(row.weights[j] * columns_[j].lower, row.weights[j] * columns_[j].upper);
    }
    lowest = std::min(lowest, low);
  }
  return {2 * lowest - underflow_allowance, largest_magnitude};
}

void TriangleLp::start(const Skeleton& skeleton, std::span<const Interval> box,
                       std::span<const Interval> bounds, std::span<const std::uint32_t> atoms) {
  lay_out(skeleton, box, bounds);
  numbers_.back() = 1;
  open(range_of_greatest(atoms));
}

// A new tableau is rid of the rounding errors that the old one gathered on its way down the tree.
// But from a quarter of the dense simplex's limit on, it would mostly break down again.
void TriangleLp::restart(std::span<const std::uint32_t> atoms, const Context& context) {
  const bool is_large = 4 * std::size_t{rows_} > context.parameters().lp_dense_rows;
  lay_out(*skeleton_, box_, Box(bounds_));
  numbers_.back() = 1;
  open(range_of_greatest(atoms), is_large);
}

// Adds the constraint that factor · row, less the column `own` if there is one, is in the range.
std::uint32_t TriangleLp::add_row(const Row& row, double factor, std::uint32_t own,
                                  Interval range) {
  numbers_.assign(columns_.size(), 0);
  for (std::size_t j = 0; j < row.columns.size(); ++j) {
    numbers_[row.columns[j]] = factor * row.weights[j];
  }
  if (own != absent) numbers_[own] = -1;
  const double shift = factor * row.constant;
  lp_.add_row(numbers_, {range.lower - shift, range.upper - shift});
  return rows_++;
}

void TriangleLp::assume(std::uint32_t atom, bool hard) {
  if (atom_rows_[atom] != absent) return;
  atom_rows_[atom] =
      add_row(skeleton_->atom(atom), 1, hard ? absent : skeleton_->variables(), {-infinity, 0});
}

void TriangleLp::add_floor(std::size_t unit, const Row& row) {
  floor_rows_[unit] = add_row(row, 1, box_.size() + unit, {-infinity, 0});
}

// With output >= argument, an output of zero means off, and an output equal to the argument on.
void TriangleLp::set_phase(std::size_t unit, bool on) {
  const Row row = skeleton_->row(unit);
  if (floor_rows_[unit] == absent) add_floor(unit, row);
  Interval& range = bounds_[unit];
  if (on) {
    range.lower = std::max(range.lower, 0.0);
    lp_.narrow_row(floor_rows_[unit], Interval::point(-row.constant));
  } else {
    range.upper = std::min(range.upper, 0.0);
    lp_.narrow_column(box_.size() + unit, {});
  }
}

void TriangleLp::narrow(std::size_t unit, Interval bounds) {
  const Row row = skeleton_->row(unit);
  bounds_[unit] = bounds;
  if (floor_rows_[unit] == absent) {
    floor_rows_[unit] = add_row(row, 1, absent, bounds);
  } else {
    lp_.narrow_row(floor_rows_[unit], {bounds.lower - row.constant, bounds.upper - row.constant});
  }
  lp_.narrow_column(box_.size() + unit, skeleton_->units()[unit].function->enclose(bounds));
}

double TriangleLp::value(const Row& row) const {
  double sum = row.constant;
  for (std::size_t j = 0; j < row.columns.size(); ++j)
    sum += row.weights[j] * value(row.columns[j]);
  return sum;
}

double TriangleLp::chord_multiplier(std::size_t unit) const {
  double sum = std::abs(multiplier(chord_rows_[unit]));
  for (const LineRow& line : line_rows_)
    sum += line.unit == unit ? std::abs(multiplier(line.row)) : 0;
  for (const PlaneRow& plane : plane_rows_)
    sum += plane.twin == skeleton_->twin_of(unit) ? std::abs(multiplier(plane.row)) : 0;
  return sum;
}

double TriangleLp::excess(std::size_t unit) const {
  if (const Function* function = skeleton_->units()[unit].function) {
    if (!is_staircase(function) || !cut_at_jump(*function, bounds_[unit], arguments_[unit]))
      return 0;
    const double level = function->value(bounds_[unit].clamp(arguments_[unit]));
    const double distance = std::abs(lp_.value(box_.size() + unit) - level);
    return distance > negligible ? distance : 0;
  }
  if (!bounds_[unit].straddles_zero()) return 0;
  const double above = lp_.value(box_.size() + unit) - std::max(arguments_[unit], 0.0);
  return above > negligible * bounds_[unit].width() ? above : 0;
}

bool TriangleLp::is_outgrown(std::size_t dense_rows) const {
  return rows_ > dense_rows && !lp_.is_sparse() && SparseSimplex::is_available();
}

// No line is added twice, though the solver's tolerance may leave it broken.
void TriangleLp::add_broken_lines(std::size_t unit, const Row& row) {
  const Function& function = *skeleton_->units()[unit].function;
  const Interval bounds = bounds_[unit];
  const double z = arguments_[unit];
  if (floor_rows_[unit] == absent && std::abs(z - bounds.clamp(z)) > negligible * bounds.width())
    return narrow(unit, bounds);
  if (!(bounds.width() > 0)) return;
  const Variable own = box_.size() + unit;
  const double little = negligible * columns_[own].width();
  const Lines lines = relax(function, bounds, (bounds.clamp(z) - bounds.lower) / bounds.width());
  const bool is_below = value(own) < lines.lower.slope * z + lines.lower.offset - little;
  if (!is_below && !(value(own) > lines.upper.slope * z + lines.upper.offset + little)) return;
  const Line line = is_below ? lines.lower : lines.upper;
  const auto is_it = [&](const LineRow& old) {
    return old.unit == unit && old.slope == line.slope && old.offset == line.offset;
  };
  if (std::ranges::any_of(line_rows_, is_it)) return;
  const Interval range =
      is_below ? Interval{-infinity, -line.offset} : Interval{-line.offset, infinity};
  line_rows_.push_back({static_cast<std::uint32_t>(unit), add_row(row, line.slope, own, range),
                        line.slope, line.offset});
}

void TriangleLp::add_broken_plane(const Twin& twin) {
  constexpr double least_share = 0.02;  // Of the greatest difference; less is worth no row.
  constexpr int most_planes = 4;
  const TwinRange range =
      TwinRange{bounds_[twin.first], bounds_[twin.second], twin.difference}.narrowed();
  const double z = arguments_[twin.first];
  const double other = arguments_[twin.second];
  const double change = value(box_.size() + twin.second) - value(box_.size() + twin.first);
  const double error = change - (std::max(other, 0.0) - std::max(z, 0.0));
  const double little =
      least_share * twin.difference.magnitude() + negligible * range.first.width();
  if (range.empty() || !(std::abs(error) > little) ||
      std::ranges::count(plane_rows_, &twin, &PlaneRow::twin) >= most_planes)
    return;
  const auto [lower, upper] = relax_twins(nullptr, range, range.inside_near(z, other));
  work_ += work_of_twin_planes;
  const TwinPlane plane = error < 0 ? lower : upper;
  const auto is_it = [&](const PlaneRow& old) { return old.twin == &twin && old.plane == plane; };
  if (!(std::copysign(1.0, error) * (change - plane.at(z, other)) > little) ||
      std::ranges::any_of(plane_rows_, is_it))
    return;

  numbers_.assign(columns_.size(), 0);
  double limit = -plane.offset;
  for (const auto& [unit, sign, slope] :
       {std::tuple{twin.first, -1, plane.first}, std::tuple{twin.second, 1, plane.second}}) {
    const Row row = skeleton_->row(unit);
    for (std::size_t j = 0; j < row.columns.size(); ++j)
      numbers_[row.columns[j]] += sign * slope * row.weights[j];
    numbers_[box_.size() + unit] -= sign;
    limit -= sign * slope * row.constant;
  }
  lp_.add_row(numbers_, error < 0 ? Interval{-infinity, limit} : Interval{limit, infinity});
  plane_rows_.push_back({&twin, rows_++, plane});
}

// Looks at the first `units` units, and returns whether it added a row.
bool TriangleLp::add_broken_rows(std::size_t units, std::size_t dense_rows) {
  const Skeleton& skeleton = *skeleton_;
  const std::uint32_t before = rows_;
  arguments_.resize(units);
  for (const Block& block : skeleton.blocks()) {
    const std::size_t end = std::min<std::size_t>(block.first_unit + block.units, units);
    for (std::size_t index = block.first_unit; index < end && !is_outgrown(dense_rows); ++index) {
      const Unit& unit = skeleton.units()[index];
      const Row row = skeleton.row(block, index);
      const double z = arguments_[index] = value(row);
      if (unit.function != nullptr) {
        add_broken_lines(index, row);
        continue;
      }
      const Twin* twin = skeleton.twin_of(index);
      if (twin != nullptr && twin->second == index) add_broken_plane(*twin);
      const Variable own = box_.size() + index;
      const double little = negligible * unit.bounds.width();
      const double slope = chord_slope(unit);
      if (floor_rows_[index] == absent && value(own) < z - little) {
        add_floor(index, row);
      } else if (chord_rows_[index] == absent && unit.bounds.straddles_zero() &&
                 value(own) > slope * (z - unit.bounds.lower) + little) {
        chord_rows_[index] = add_row(row, slope, own, {slope * unit.bounds.lower, infinity});
      }
    }
  }
  work_ += 8 * skeleton.pass_work();
  return rows_ > before;
}

// Adds the planes of the region's shape that the solution breaks, and returns whether there were
// any. They need no multipliers, since `Lagrangian` minimises over the shape itself. Planes only
// approach a ball, so their rounds are counted, and they stay rough while a split can still gain.
bool TriangleLp::add_cuts(int& rounds) {
  constexpr int most_rounds = 32;
  constexpr double rough = 0.05;
  const RegionShape* shape = skeleton_->narrower_shape();
  if (shape == nullptr || ++rounds > most_rounds) return false;
  bool can_split = false;
  for (std::size_t unit = 0; unit < arguments_.size() && !can_split; ++unit)
    can_split = excess(unit) > 0;
  std::vector<double> point(box_.size());
  for (Variable j = 0; j < point.size(); ++j) point[j] = value(j);
  ShapeInBox part;
  part.reset(*shape, box_);
  const std::vector<ShapeInBox::Cut> cuts = part.cuts_at(point, can_split ? rough : 0);
  for (const auto& [slopes, range] : cuts) {
    numbers_.assign(columns_.size(), 0);
    for (const auto& [input, slope] : slopes) numbers_[input] = slope;
    lp_.add_row(numbers_, range);
    ++rows_;
  }
  return !cuts.empty();
}

// The limit on pivots ends a simplex that cycles. Clp needs a pivot for many a column that the
// dense simplex merely flips, and each pause costs it a factorisation.
LinearProgram::Status TriangleLp::solve(double enough, Context* context) {
  const std::size_t pivots_between_checks = lp_.is_sparse() ? 500 : 100;
  const bool is_slow = context != nullptr && columns_.size() > 100;
  const double before = lp_.work();
  auto status = LinearProgram::Status::gave_up;
  for (std::size_t left = 100 + 10 * std::size_t{rows_} + (lp_.is_sparse() ? columns_.size() : 0);
       left > 0 && status == LinearProgram::Status::gave_up;) {
    if (is_slow) context->check();
    const std::size_t pivots = std::min(left, pivots_between_checks);
    status = lp_.solve(pivots, enough);
    left -= pivots;
  }
  work_ += lp_.work() - before;
  return status;
}

// Completes a check whose objective has been started. A unit's μ is the coefficient of its argument
// in the sum of its rows.
double TriangleLp::check_multipliers(Lagrangian& check) {
  const Skeleton& skeleton = *skeleton_;
  for (std::uint32_t atom = 0; atom < atom_rows_.size(); ++atom) {
    const double weight = multiplier(atom_rows_[atom]);
    if (weight > 0) check.add_atom(0, weight, atom);
  }
  for (std::size_t unit = 0; unit < bounds_.size(); ++unit) {
    double& mu = check.multiplier(unit, 0);
    mu = multiplier(floor_rows_[unit]);
    if (chord_rows_[unit] != absent)
      mu += chord_slope(skeleton.units()[unit]) * multiplier(chord_rows_[unit]);
  }
  for (const LineRow& line : line_rows_)
    check.multiplier(line.unit, 0) += line.slope * multiplier(line.row);
  for (const auto& [twin, row, plane] : plane_rows_) {
    check.multiplier(twin->first, 0) -= plane.first * multiplier(row);
    check.multiplier(twin->second, 0) += plane.second * multiplier(row);
  }
  check.run();
  work_ += 4 * skeleton.pass_work();
  return check.bound(0, box_, bounds_);
}

bool TriangleLp::refute(Lagrangian& check, Context& context) {
  // The LP stops as soon as its value is positive, and goes on if that was too early for a proof.
  double enough = 0;
  const std::size_t dense_rows = context.parameters().lp_dense_rows;
  const bool has_shape = skeleton_->narrower_shape() != nullptr;
  for (int rounds = 0; !is_outgrown(dense_rows);) {
    status_ = solve(enough, &context);
    const bool infeasible = status_ == LinearProgram::Status::infeasible;
    const bool positive = value(skeleton_->variables()) > 0;
    if (positive || infeasible || has_shape) {
      check.start(*skeleton_, 1);
      if (check_multipliers(check) > 0) return true;
    }
    if (positive && enough == 0) {
      enough = infinity;
    } else if (!add_broken_rows(bounds_.size(), dense_rows) && (infeasible || !add_cuts(rounds))) {
      return false;
    }
  }
  status_ = LinearProgram::Status::gave_up;
  return false;
}

double TriangleLp::least(const Skeleton& skeleton, std::span<const Interval> bounds,
                         std::size_t unit, double sign, Lagrangian& check) {
  lay_out(skeleton, skeleton.box(), bounds);
  const Row row = skeleton.row(unit);
  for (std::size_t j = 0; j < row.columns.size(); ++j)
    numbers_[row.columns[j]] = sign * row.weights[j];
  open({});
  const bool reads_units = !row.columns.empty() && row.columns.back() >= box_.size();
  const std::size_t units_read = reads_units ? row.columns.back() + 1 - box_.size() : 0;
  int rounds = 0;
  do {
    solve(infinity);
  } while (add_broken_rows(units_read) || add_cuts(rounds));
  check.start(skeleton, 1);
  check.add(0, sign, row);
  return check_multipliers(check);
}

}  // namespace provenn
