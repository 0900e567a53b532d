#include "bounds/narrow.hpp"

#include <algorithm>
#include <cmath>

namespace provenn {
namespace {

// It errs towards keeping the anchors that there are.
bool needs_anchor(const Row& row, const Skeleton& skeleton) {
  const double error = 2 * row.slack;
  double size = std::abs(row.constant);
  for (std::size_t j = 0; j < row.columns.size() && is_blurred(error, size); ++j) {
    size += std::abs(row.weights[j]) * skeleton.range(row.columns[j]).magnitude();
  }
  return is_blurred(error, size);
}

}  // namespace

bool Narrower::narrow(const Skeleton& parent, std::span<const Interval> box,
                      std::span<const std::uint32_t> atoms, Skeleton& child, Context& context) {
  bounds_anew_ = true;
  return sweep(parent, box, atoms, child, context);
}

void Narrower::compact(const Skeleton& parent, std::span<const std::uint32_t> atoms,
                       Skeleton& child, Context& context) {
  bounds_anew_ = false;
  sweep(parent, parent.box(), atoms, child, context);
}

bool Narrower::sweep(const Skeleton& parent, std::span<const Interval> box,
                     std::span<const std::uint32_t> atoms, Skeleton& child, Context& context) {
  child.reset(box, parent.variables() + parent.atoms(), parent.ball());
  inputs_ = parent.inputs();
  stride_ = kernels::padded(parent.variables());
  fates_.clear();
  for (std::uint32_t input = 0; input < inputs_; ++input) {
    fates_.push_back({Fate::Kind::kept, input});
  }
  on_rows_.clear();
  on_weights_.clear();
  shares_.clear();

  // Small skeletons are fastest dense. Large ones owe their speed to their zeros.
  const bool large = parent.variables() > 400;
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
      rewrite(child);
      if (large) {
        drop_empty_columns();
        child.open_block(used_columns_);
      }
      if (bounds_anew_) crown_.enclose(child, rows_);
      if (!settle(parent, first, child)) return false;
    }
  }

  child.open_atoms(parent.atoms());
  width_ = child.variables();
  rows_.clear();
  for (const std::uint32_t atom : atoms) rows_.push_back(parent.atom(atom));
  if (!rows_.empty()) rewrite(child);
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    child.set_atom(atoms[i], rows_[i].weights, rows_[i].constant, rows_[i].slack);
  }
  return true;
}

// The rows must share their columns. Substituting a row that is on is one use of each of the two,
// so their slacks cover its error. A row that only loses columns keeps its slack.
void Narrower::rewrite(const Skeleton& child) {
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
    double slack = row.slack;
    for (std::size_t k = 0; k < on_columns_.size(); ++k) {
      const double weight = *factor++ = row.weights[on_columns_[k]];
      constant += weight * on_rows_[on_indices_[k]].constant;
      slack += std::abs(weight) * on_rows_[on_indices_[k]].slack;
    }
    row.constant = constant;
    row.slack = slack;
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
    row.slack = child.slack_for(row.columns, row.weights, row.constant, row.slack);
  }
}

void Narrower::drop_empty_columns() {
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

bool Narrower::settle(const Skeleton& parent, std::size_t first_unit, Skeleton& child) {
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Row& row = rows_[i];
    Unit unit = parent.units()[first_unit + i];
    if (bounds_anew_) unit.bounds = intersect(unit.bounds, crown_.enclosure(i));
    if (deductions_ != nullptr && unit.bounds != parent.units()[first_unit + i].bounds) {
      deductions_->bounds(unit.origin, unit.bounds);
    }
    if (unit.bounds.empty()) return false;
    if (unit.function == nullptr && unit.bounds.upper <= 0) {
      fates_.push_back({Fate::Kind::off, 0});
    } else if (unit.function == nullptr && unit.bounds.lower >= 0 && !needs_anchor(row, child)) {
      fates_.push_back({Fate::Kind::on, static_cast<std::uint32_t>(on_rows_.size())});
      on_rows_.push_back(row);
      on_weights_.resize(on_rows_.size() * stride_);
      double* const weights = &on_weights_[(on_rows_.size() - 1) * stride_];
      for (std::size_t j = 0; j < row.columns.size(); ++j) weights[row.columns[j]] = row.weights[j];
    } else {
      unit.constant = row.constant;
      unit.slack = row.slack;
      fates_.push_back({Fate::Kind::kept, child.add_unit(unit, row.weights)});
      if (bounds_anew_) record_shares(child, i);
    }
  }
  return true;
}

void Narrower::record_shares(const Skeleton& child, std::size_t row) {
  const std::size_t first = shares_.size();
  double total = 0;
  for (Variable input = 0; input < inputs_; ++input) {
    const double reach =
        child.range(input).width() * (std::abs(crown_.coefficient(input, 2 * row)) +
                                      std::abs(crown_.coefficient(input, 2 * row + 1)));
    shares_.push_back(reach);
    total += reach;
  }
  const double scale = total > 0 ? 1 / total : 0;
  for (double& share : std::span(shares_).subspan(first)) share *= scale;
}

void Narrower::blame_inputs(const Skeleton& child, std::span<const double> coefficients,
                            std::vector<double>& blame) const {
  blame.assign(inputs_, 0);
  for (std::size_t index = 0; index < child.units().size(); ++index) {
    const Unit& unit = child.units()[index];
    const auto& [lower, upper] = child.lines()[inputs_ + index];
    const double at = unit.bounds.middle() - unit.constant;
    const double gap = (upper.slope - lower.slope) * at + upper.offset - lower.offset;
    const double loss = std::abs(coefficients[inputs_ + index]) * gap;
    for (Variable j = 0; j < inputs_; ++j) blame[j] += loss * shares_[index * inputs_ + j];
  }
}

}  // namespace provenn
