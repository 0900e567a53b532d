#include "bounds/incremental_bounds.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "base/parameters.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

// The error is doubled, so that a row near the limit keeps the anchor that it has.
bool needs_anchor(const Row& row, const Skeleton& skeleton) {
  const double error = 2 * row.error;
  double size = std::abs(row.constant);
  for (std::size_t j = 0; j < row.columns.size() && is_dominated_by_rounding(error, size); ++j) {
    size += std::abs(row.weights[j]) * skeleton.range(row.columns[j]).magnitude();
  }
  return is_dominated_by_rounding(error, size);
}

bool is_on(const Unit& unit) { return unit.function == nullptr && unit.bounds.lower >= 0; }

// Multiplying out one ReLU that is on makes the next layer read all that it read. So the layers are
// best kept apart while they have far fewer weights than the unstable units would have then.
bool pays_to_keep_layers(const Skeleton& skeleton, const Parameters& parameters) {
  const std::size_t unstable =
      skeleton.units().size() - std::ranges::count_if(skeleton.units(), is_on);
  return parameters.narrowing_fill_factor * skeleton.all_weights().size() < unstable * unstable;
}

}  // namespace

bool IncrementalBounds::narrow(const Skeleton& parent, std::span<const Interval> box,
                               std::span<const std::uint32_t> atoms, Skeleton& child,
                               Context& context) {
  bounds_anew_ = true;
  return sweep(parent, box, atoms, child, context);
}

void IncrementalBounds::compact(const Skeleton& parent, std::span<const std::uint32_t> atoms,
                                Skeleton& child, Context& context) {
  bounds_anew_ = false;
  sweep(parent, parent.box(), atoms, child, context);
}

bool IncrementalBounds::sweep(const Skeleton& parent, std::span<const Interval> box,
                              std::span<const std::uint32_t> atoms, Skeleton& child,
                              Context& context) {
  assert(&child != &parent && box.size() == parent.inputs());
  child.reset(box, parent.variables() + parent.atoms(), parent.shape());
  inputs_ = parent.inputs();
  stride_ = kernels::padded(parent.variables());
  fates_.clear();
  for (std::uint32_t input = 0; input < inputs_; ++input) {
    fates_.push_back({Fate::Kind::kept, input});
  }
  on_rows_.clear();
  on_weights_.clear();
  shares_.clear();

  const bool large = parent.variables() > context.parameters().narrowing_dense_variables;
  keeps_layers_ = bounds_anew_ && !large && pays_to_keep_layers(parent, context.parameters());
  opens_gates_ = bounds_anew_ && !large && !keeps_layers_;
  gates_.clear();
  for (const Block& block : parent.blocks()) {
    child.open_block();
    width_ = child.variables();
    const std::size_t end = block.first_unit + block.units;
    for (std::size_t first = block.first_unit; first < end; first += Crown::rows_at_once) {
      if (large) context.check();
      rows_.clear();
      for (std::size_t unit = first; unit < std::min(end, first + Crown::rows_at_once); ++unit) {
        rows_.push_back(parent.row(block, unit));
      }
      if (!parent.gated_units().empty()) open_gates(parent, first);
      if (keeps_layers_) {
        drop_columns_that_are_off();
      } else {
        rewrite(child);
        if (large) drop_empty_columns();
      }
      if (large || keeps_layers_) child.open_block(used_columns_);
      if (bounds_anew_) enclose(parent, first, child);
      if (!place_units(parent, first, child)) return false;
    }
    if (!parent.twins().empty()) place_twins(parent, block, child, context);
  }

  child.open_atoms(parent.atoms());
  width_ = child.variables();
  rows_.clear();
  for (const std::uint32_t atom : atoms) rows_.push_back(parent.atom(atom));
  if (!rows_.empty()) rewrite(child);
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    child.set_atom(atoms[i], rows_[i].weights, rows_[i].constant, rows_[i].error);
  }
  return true;
}

// The rows must share their columns. Substituting a row that is on is one use of each of the two,
// so their errors cover its rounding. A row that only loses columns keeps its error.
void IncrementalBounds::rewrite(const Skeleton& child) {
  kept_columns_.clear();
  on_columns_.clear();
  on_indices_.clear();
  const auto columns = rows_.front().columns;
  for (std::uint32_t j = 0; j < columns.size(); ++j) {
    const Fate fate = fates_[columns[j]];
    if (fate.kind == Fate::Kind::kept) {
      kept_columns_.push_back({j, fate.index});
    } else if (fate.kind == Fate::Kind::on) {
      on_columns_.push_back(j);
      on_indices_.push_back(fate.index);
    }
  }

  const std::size_t stride = kernels::padded(width_);
  rewritten_.assign(rows_.size() * stride, 0);
  factors_.resize(rows_.size() * on_columns_.size());
  double* factor = factors_.data();
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    Row& row = rows_[i];
    double* weights = rewritten_.data() + i * stride;
    for (const auto [from, to] : kept_columns_) weights[to] = row.weights[from];
    double constant = row.constant;
    double error = row.error;
    for (std::size_t k = 0; k < on_columns_.size(); ++k) {
      const double weight = *factor++ = row.weights[on_columns_[k]];
      constant += weight * on_rows_[on_indices_[k]].constant;
      error += std::abs(weight) * on_rows_[on_indices_[k]].error;
    }
    row.constant = constant;
    row.error = error;
    row.columns = child.all_columns().first(width_);
    row.weights = weights;
  }
  if (on_columns_.empty()) return;

  kernels::widest().multiply_add({.rows = rows_.size(),
                                  .columns = stride,
                                  .depth = on_columns_.size(),
                                  .left = factors_.data(),
                                  .left_row_stride = on_columns_.size(),
                                  .left_depth_stride = 1,
                                  .right = {on_weights_.data(), stride_, on_indices_.data()},
                                  .result = {rewritten_.data(), stride}});
  for (Row& row : rows_) {
    row.error = child.error_for(row.columns, row.weights, row.constant, row.error);
  }
}

void IncrementalBounds::drop_columns_that_are_off() {
  kept_columns_.clear();
  used_columns_.clear();
  const auto columns = rows_.front().columns;
  for (std::uint32_t j = 0; j < columns.size(); ++j) {
    const Fate fate = fates_[columns[j]];
    if (fate.kind == Fate::Kind::off) continue;
    kept_columns_.push_back({j, static_cast<std::uint32_t>(used_columns_.size())});
    used_columns_.push_back(fate.index);
  }
  rewritten_.resize(rows_.size() * used_columns_.size());
  double* weights = rewritten_.data();
  for (Row& row : rows_) {
    for (const auto [from, to] : kept_columns_) weights[to] = row.weights[from];
    row.columns = used_columns_;
    row.weights = weights;
    weights += used_columns_.size();
  }
}

void IncrementalBounds::enclose(const Skeleton& parent, std::size_t first_unit,
                                const Skeleton& child) {
  open_rows_.clear();
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (needs_bounds(parent.units()[first_unit + i])) open_rows_.push_back(rows_[i]);
  }
  crown_.enclose(child, open_rows_);
}

bool IncrementalBounds::needs_bounds(const Unit& unit) const {
  return bounds_anew_ && !(keeps_layers_ && is_on(unit));
}

void IncrementalBounds::drop_empty_columns() {
  column_sizes_.assign(width_, 0);
  for (const Row& row : rows_) {
    for (std::size_t j = 0; j < width_; ++j) column_sizes_[j] += std::abs(row.weights[j]);
  }
  used_columns_.clear();
  for (Variable j = 0; j < width_; ++j) {
    if (column_sizes_[j] != 0) used_columns_.push_back(j);
  }
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    double* weights = rewritten_.data() + i * kernels::padded(width_);
    for (std::size_t j = 0; j < used_columns_.size(); ++j) weights[j] = weights[used_columns_[j]];
    rows_[i].columns = used_columns_;
  }
}

// Decides the fate of the units whose rows are in `rows_`. Returns false if a unit's bounds cross.
bool IncrementalBounds::place_units(const Skeleton& parent, std::size_t first_unit,
                                    Skeleton& child) {
  std::size_t enclosed = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    Unit unit = parent.units()[first_unit + i];
    const GatedUnit* gated = gates_.empty() ? nullptr : gates_[i];
    if (gated != nullptr && opens_gates_) {
      if (!place_gated(*gated, unit, row, enclosed++, child)) return false;
      continue;
    }
    const bool is_enclosed = needs_bounds(unit);
    if (is_enclosed) unit.bounds = intersect(unit.bounds, crown_.enclosure(enclosed++));
    if (deductions_ != nullptr && unit.bounds != parent.units()[first_unit + i].bounds) {
      deductions_->bounds(unit.origin, unit.bounds);
    }
    if (unit.bounds.empty()) return false;
    auto level = is_staircase(unit.function) ? level_on(*unit.function, unit.bounds) : std::nullopt;
    // A step that has been cut stays, so that its bounds cross on a box beyond its jump.
    if (level && is_enclosed && unit.function == &functions::step &&
        !level_on(functions::step, crown_.enclosure(enclosed - 1)))
      level.reset();
    if ((unit.function == nullptr && unit.bounds.upper <= 0) || level == 0.0) {
      fates_.push_back({Fate::Kind::off, 0});
    } else if (is_on(unit) && !keeps_layers_ && !needs_anchor(row, child)) {
      multiply_out(row);
    } else if (level && !keeps_layers_) {
      multiply_out({{}, nullptr, *level, child.error_for({}, nullptr, *level, 0)});
    } else {
      unit.constant = row.constant;
      unit.error = row.error;
      fates_.push_back({Fate::Kind::kept, child.add_unit(unit, row.weights)});
      if (is_enclosed) record_shares(child, enclosed - 1);
      if (gated != nullptr && fates_[gated->step].kind == Fate::Kind::kept) {
        child.add_gated({static_cast<std::uint32_t>(child.units().size() - 1),
                         fates_[gated->step].index, gated->is_inverted, gated->width,
                         gated->floor});
      }
    }
  }
  return true;
}

// Twins stay such while both are unstable. Once one is linear, the other's own lines are tight.
void IncrementalBounds::place_twins(const Skeleton& parent, const Block& block, Skeleton& child,
                                    Context& context) {
  twins_.clear();
  for (std::size_t unit = block.first_unit; unit < block.first_unit + block.units; ++unit) {
    const Twin* twin = parent.twin_of(unit);
    if (twin == nullptr || twin->second != unit) continue;
    const Fate first = fates_[inputs_ + twin->first];
    const Fate second = fates_[inputs_ + unit];
    if (first.kind != Fate::Kind::kept || second.kind != Fate::Kind::kept) continue;
    twins_.push_back({static_cast<std::uint32_t>(first.index - inputs_),
                      static_cast<std::uint32_t>(second.index - inputs_), twin->difference});
  }
  twin_bounds_.add(child, twins_, context.parameters());
}

// The next unit equals this row, which later rows take in its place.
void IncrementalBounds::multiply_out(const Row& row) {
  fates_.push_back({Fate::Kind::on, static_cast<std::uint32_t>(on_rows_.size())});
  on_rows_.push_back(row);
  on_weights_.resize(on_rows_.size() * stride_);
  double* const weights = &on_weights_[(on_rows_.size() - 1) * stride_];
  for (std::size_t j = 0; j < row.columns.size(); ++j) weights[row.columns[j]] = row.weights[j];
}

// An input's share in the width of a unit's bounds is its own width times its slopes in the two.
void IncrementalBounds::record_shares(const Skeleton& child, std::size_t row) {
  shares_.resize(child.units().size() * inputs_);
  const std::span<double> shares = std::span(shares_).last(inputs_);
  double total = 0;
  for (Variable input = 0; input < inputs_; ++input) {
    const double reach =
        child.range(input).width() * (std::abs(crown_.coefficient(input, 2 * row)) +
                                      std::abs(crown_.coefficient(input, 2 * row + 1)));
    shares[input] = reach;
    total += reach;
  }
  const double scale = total > 0 ? 1 / total : 0;
  for (double& share : shares) share *= scale;
}

void IncrementalBounds::blame_inputs(const Skeleton& child, std::span<const double> coefficients,
                                     std::vector<double>& blame) const {
  blame.assign(inputs_, 0);
  for (std::size_t index = 0; index < child.units().size(); ++index) {
    const Unit& unit = child.units()[index];
    if (!needs_bounds(unit)) continue;
    const auto& [lower, upper] = child.lines()[inputs_ + index];
    const double at = unit.bounds.middle() - unit.constant;
    const double gap = (upper.slope - lower.slope) * at + upper.offset - lower.offset;
    const double loss = std::abs(coefficients[inputs_ + index]) * gap;
    for (Variable j = 0; j < inputs_; ++j) blame[j] += loss * shares_[index * inputs_ + j];
  }
}

}  // namespace provenn
