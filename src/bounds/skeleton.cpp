#include "bounds/skeleton.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace provenn {
namespace {

double bounded_magnitude(Interval range) {
  return range.magnitude() <= largest_magnitude ? range.magnitude() : infinity;
}

Lines relax_unit(const Unit& unit) {
  if (unit.function != nullptr) return relax(*unit.function, unit.bounds);
  if (unit.bounds.upper <= 0) return {};
  if (unit.bounds.lower >= 0) return {{1, 0}, {1, 0}};
  return relax_relu(unit.bounds);
}

}  // namespace

void Skeleton::reset(std::span<const Interval> box, std::size_t terms, const RegionShape* shape) {
  inputs_ = box.size();
  shape_ = shape;
  fills_box_ = shape == nullptr || shape->fills_box();
  // A unit can enter a sum twice, by its lines and by a multiplier on its bounds. The rest allows
  // for the few operations that make an offset.
  rounding_ = rounding_share(2 * terms + 8);
  counting_.reserve(terms);  // Rows point into it while units are added.
  ranges_.clear();
  magnitudes_.clear();
  lines_.clear();
  flat_lines_.clear();
  units_.clear();
  blocks_.clear();
  gated_units_.clear();
  twins_.clear();
  twin_places_.clear();
  atoms_.clear();
  columns_.clear();
  weights_.clear();
  for (const Interval range : box) {
    add_variable();
    set_range(variables() - 1, range);
    lines_.back() = flat_lines_.back();
  }
}

void Skeleton::add_variable() {
  if (counting_.size() == variables()) counting_.push_back(variables());
  ranges_.emplace_back();
  magnitudes_.emplace_back();
  lines_.emplace_back();
  flat_lines_.emplace_back();
}

void Skeleton::set_range(Variable variable, Interval range) {
  ranges_[variable] = range;
  magnitudes_[variable] = bounded_magnitude(range);
  flat_lines_[variable] = fold({}, {{0, range.lower}, {0, range.upper}});
}

void Skeleton::open_block() {
  open_ = {.first_unit = static_cast<std::uint32_t>(units_.size()),
           .width = static_cast<std::uint32_t>(variables()),
           .columns_at = leading,
           .weights_at = weights_.size()};
}

void Skeleton::open_block(std::span<const Variable> columns) {
  if (!blocks_.empty() && std::ranges::equal(columns, this->columns(blocks_.back()))) {
    open_ = blocks_.back();
    return;
  }
  assert(std::ranges::is_sorted(columns));
  open_block();
  open_.width = columns.size();
  open_.columns_at = columns_.size();
  columns_.insert(columns_.end(), columns.begin(), columns.end());
}

Variable Skeleton::add_unit(const Unit& unit, const double* weights) {
  if (open_.first_unit == units_.size()) blocks_.push_back(open_);
  ++blocks_.back().units;
  weights_.insert(weights_.end(), weights, weights + open_.width);
  units_.push_back(unit);
  add_variable();
  tighten(units_.size() - 1, unit.bounds);
  return variables() - 1;
}

void Skeleton::remove_units(std::size_t first) {
  const std::size_t count = units_.size() - first;
  if (count == 0) return;
  assert(count <= blocks_.back().units);
  weights_.resize(weights_.size() - count * open_.width);
  blocks_.back().units -= count;
  if (blocks_.back().units == 0) blocks_.pop_back();
  units_.resize(first);
  ranges_.resize(inputs_ + first);
  magnitudes_.resize(inputs_ + first);
  lines_.resize(inputs_ + first);
  flat_lines_.resize(inputs_ + first);
}

void Skeleton::tighten(std::size_t unit, Interval bounds) {
  assert(!bounds.empty());
  Unit& changed = units_[unit];
  changed.bounds = bounds;
  const std::size_t variable = inputs_ + unit;
  const bool is_relu = changed.function == nullptr;
  set_range(variable, is_relu ? max(bounds, Interval{}) : changed.function->enclose(bounds));
  if (is_relu && bounds.lower >= 0) flat_lines_[variable] = {{0, -infinity}, {0, infinity}};
  lines_[variable] = fold(changed, relax_unit(changed));
}

// A line in the argument z is a line in Σ weights · variables, since z is that plus the constant,
// to within the error. The offset moves outwards by what that distance and its own rounding can
// cost.
Lines Skeleton::fold(const Unit& unit, Lines lines) const {
  const auto fold_line = [&](Line& line, double outward) {
    const double shift = std::abs(line.slope) * unit.error + rounding_ * std::abs(line.offset);
    line.offset += line.slope * unit.constant + outward * (shift + underflow_allowance);
  };
  fold_line(lines.lower, -1);
  fold_line(lines.upper, 1);
  return lines;
}

void Skeleton::add_gated(const GatedUnit& gated) {
  gated_units_.insert(std::ranges::upper_bound(gated_units_, gated.unit, {}, &GatedUnit::unit),
                      gated);
}

// Each plane is a line in either argument, and is folded as those are.
void Skeleton::add_twin(Twin twin) {
  assert(twin.first < twin.second && !twin_of(twin.first) && !twin_of(twin.second));
  const auto& [lower, upper] = twin.planes;
  const Lines once =
      fold(units_[twin.second], {{lower.second, lower.offset}, {upper.second, upper.offset}});
  const Lines twice = fold(units_[twin.first],
                           {{-lower.first, once.lower.offset}, {-upper.first, once.upper.offset}});
  twin.folded = {{lower.first, lower.second, twice.lower.offset},
                 {upper.first, upper.second, twice.upper.offset}};
  twins_.push_back(twin);
  twin_places_.resize(units_.size());
  twin_places_[twin.first] = twin_places_[twin.second] = twins_.size();
}

void Skeleton::open_atoms(std::size_t count) {
  atoms_.assign(count, {.weights_at = 0, .constant = 0, .error = infinity});
}

void Skeleton::set_atom(std::size_t index, const double* weights, double constant, double error) {
  atoms_[index] = {.weights_at = weights_.size(), .constant = constant, .error = error};
  weights_.insert(weights_.end(), weights, weights + variables());
}

double Skeleton::error_for(std::span<const Variable> columns, const double* weights,
                           double constant, double distance) const {
  double size = std::abs(constant) + distance;
  if (!columns.empty() && columns.back() - columns.front() + 1 == columns.size()) {
    size += kernels::widest().sum_sizes(weights, &magnitudes_[columns.front()], columns.size());
  } else {
    for (std::size_t j = 0; j < columns.size(); ++j)
      size += std::abs(weights[j]) * magnitudes_[columns[j]];
  }
  if (!(size <= largest_magnitude)) return infinity;
  return distance + rounding_ * size + underflow_allowance;
}

Row Skeleton::row(std::size_t unit) const {
  return row(*(std::ranges::upper_bound(blocks_, unit, {}, &Block::first_unit) - 1), unit);
}

std::size_t Skeleton::end_of_layer(std::size_t first) const {
  for (const Block& block : blocks_) {
    const auto read = columns(block);
    if (block.first_unit > first && !read.empty() && read.back() >= inputs_ + first)
      return block.first_unit;
  }
  return units_.size();
}

std::size_t Skeleton::bytes() const {
  return sizeof(Skeleton) + weights_.size() * sizeof(double) + twins_.size() * sizeof(Twin) +
         variables() * (sizeof(Unit) + 2 * sizeof(Lines) + 2 * sizeof(Interval));
}

}  // namespace provenn
