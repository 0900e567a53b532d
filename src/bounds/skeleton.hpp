#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bounds/region_shape.hpp"
#include "bounds/relaxation.hpp"
#include "bounds/twins.hpp"
#include "exact/interval.hpp"
#include "model/graph.hpp"

namespace provenn {

using Box = std::vector<Interval>;
using Variable = std::uint32_t;

/// Magnitudes above this count as unbounded. Below it, all the underflows of a pass, even if they
/// are flushed to zero, change a result by less than `underflow_allowance`.
inline constexpr double largest_magnitude = 1e100;
inline constexpr double underflow_allowance = 1e-150;

/// A real quantity as an affine function of a skeleton's variables: the quantity is within `error`
/// of Σ weights · variables + constant.
///
/// `error` also pays in advance for rounding in one use of the row. Adding a multiple a of it to
/// any sum of rows, in floating point, is wrong by at most |a| · γ · (Σ |weights| · |variables| +
/// |constant|), and `error` includes that. So a pass need only subtract |a| · error for each row.
struct Row {
  std::span<const Variable> columns;
  const double* weights = nullptr;
  double constant = 0;
  double error = 0;
};

/// Whether a row's error has grown too large to hand on, beside the sum of its terms' magnitudes.
///
/// Errors pass through a matrix W as intervals do, by |W|, so over a hundred steps of a recurrence
/// they grow without limit even where W contracts. Such a quantity is therefore retained as an
/// *anchor*: a ReLU unit that is always on. Later rows read it free of error, and back-substitution
/// charges its error by the true multiplier. Either choice is sound.
inline bool is_dominated_by_rounding(double error, double size) {
  constexpr double relative_limit = 1e-7;
  constexpr double absolute_limit = 1e-13;
  return error > relative_limit * size + absolute_limit;
}

/// A neuron that is not linear on the box, or an anchor.
struct Unit {
  const Function* function = nullptr;  ///< Null for a ReLU.
  Interval bounds;                     ///< They enclose its argument.
  Value origin = 0;                    ///< The value of the graph that it helps to compute.
  double constant = 0;
  double error = 0;
};

/// A ReLU unit that is the product of a factor t of 0 or 1 and a quantity e from 0 to `width`,
/// since its argument is e - width + width · t. The factor is a step's variable, or 1 less that.
struct GatedUnit {
  std::uint32_t unit = 0;
  Variable step = 0;
  bool is_inverted = false;
  double width = 0;
  double floor = 0;  ///< The graph's product is ±t · (floor + e), roughly. It only guides.
};

/// Consecutive units that read the same earlier variables, through one dense row-major matrix.
struct Block {
  std::uint32_t first_unit = 0;
  std::uint32_t units = 0;
  std::uint32_t width = 0;
  std::size_t columns_at = 0;
  std::size_t weights_at = 0;
};

/// What remains of a query on one box when everything linear there is multiplied out. Its variables
/// are the free inputs and then the units. A unit is a function of a row over earlier variables,
/// and each atom of the formula is a row over all of them.
///
/// Layers, convolutions and skip connections have vanished, so bounds, attacks and searches know
/// only this form. As boxes shrink, neurons become stable and the skeleton shrinks with them.
class Skeleton {
 public:
  /// Starts anew, and keeps the memory. `terms` bounds the variables and atoms to come. With a
  /// shape, which must outlive it, the skeleton speaks only of the part of the box in that.
  void reset(std::span<const Interval> box, std::size_t terms, const RegionShape* shape = nullptr);
  /// Opens a block over the given variables, in rising order, or over all that there are so far.
  void open_block(std::span<const Variable> columns);
  void open_block();
  /// Adds a unit to the open block. A ReLU must not be off.
  Variable add_unit(const Unit& unit, const double* weights);
  /// Takes back the units from `first` on, which must be of the open block.
  void remove_units(std::size_t first);
  /// Gives a unit tighter bounds, with which a ReLU may be stable.
  void tighten(std::size_t unit, Interval bounds);
  /// Pairs two units that have no twin yet.
  void add_twin(Twin twin);
  /// Notes that a unit is such a product.
  void add_gated(const GatedUnit& gated);

  /// Makes room for the atoms, after the last unit. Those that are never set must not be read.
  void open_atoms(std::size_t count);
  void set_atom(std::size_t index, const double* weights, double constant, double error);

  /// The error for a row that is within `distance` of its quantity. Infinite if the row is
  /// unbounded.
  double error_for(std::span<const Variable> columns, const double* weights, double constant,
                   double distance) const;
  /// Higham's γ for any sum over this skeleton: see `rounding_share`.
  double rounding() const { return rounding_; }

  std::size_t inputs() const { return inputs_; }
  std::size_t variables() const { return ranges_.size(); }
  std::span<const Interval> box() const { return {ranges_.data(), inputs_}; }
  const RegionShape* shape() const { return shape_; }
  /// The shape, if a bound over it can be better than one over the box.
  const RegionShape* narrower_shape() const { return fills_box_ ? nullptr : shape_; }
  Interval range(Variable variable) const { return ranges_[variable]; }
  const std::vector<Unit>& units() const { return units_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<Twin>& twins() const { return twins_; }
  /// In the order of their units.
  const std::vector<GatedUnit>& gated_units() const { return gated_units_; }
  /// The twins that a unit is one of, or null.
  const Twin* twin_of(std::size_t unit) const {
    return unit < twin_places_.size() && twin_places_[unit] > 0 ? &twins_[twin_places_[unit] - 1]
                                                                : nullptr;
  }
  /// The end of the run of units, from `first` on, of which none reads another.
  std::size_t end_of_layer(std::size_t first) const;
  std::size_t atoms() const { return atoms_.size(); }
  std::size_t bytes() const;
  /// What one lane of one pass costs, in multiplications. Strategies are paced by this, not by
  /// time.
  double pass_work() const { return static_cast<double>(weights_.size() + 16 * variables()); }

  std::span<const Variable> all_columns() const { return {counting_.data(), variables()}; }
  std::span<const Variable> columns(const Block& block) const {
    return {block.columns_at == leading ? counting_.data() : columns_.data() + block.columns_at,
            block.width};
  }
  const double* weights(const Block& block) const { return weights_.data() + block.weights_at; }
  /// Every block's and atom's weights lie in this.
  std::span<const double> all_weights() const { return weights_; }
  Row row(const Block& block, std::size_t unit) const {
    return {columns(block), weights(block) + (unit - block.first_unit) * block.width,
            units_[unit].constant, units_[unit].error};
  }
  Row row(std::size_t unit) const;
  Row atom(std::size_t index) const {
    const StoredAtom& stored = atoms_[index];
    return {all_columns(), weights_.data() + stored.weights_at, stored.constant, stored.error};
  }

  /// For each variable, lines that bound it by Σ weights · variables of its row: the constant and
  /// the error are folded into the offsets. An input's lines are flat.
  const Lines* lines() const { return lines_.data(); }
  /// For each variable, flat lines at the ends of its range. An anchor's are infinite, since the
  /// checker of proofs sees through it.
  const Lines* flat_lines() const { return flat_lines_.data(); }
  /// Turns lines that bound a unit by its argument into such lines over its row.
  Lines fold(const Unit& unit, Lines lines) const;

 private:
  struct StoredAtom {
    std::size_t weights_at;
    double constant;
    double error;
  };
  static constexpr std::size_t leading = -1;  // As `columns_at`: the columns are 0, 1, 2, ...

  void add_variable();
  void set_range(Variable variable, Interval range);

  std::size_t inputs_ = 0;
  const RegionShape* shape_ = nullptr;
  bool fills_box_ = true;
  double rounding_ = 0;
  std::vector<Interval> ranges_;
  std::vector<double> magnitudes_;
  std::vector<Lines> lines_;
  std::vector<Lines> flat_lines_;
  std::vector<Unit> units_;
  std::vector<Block> blocks_;
  Block open_;
  std::vector<GatedUnit> gated_units_;
  std::vector<Twin> twins_;
  std::vector<std::uint32_t> twin_places_;  // For each unit, counted from 1.
  std::vector<StoredAtom> atoms_;
  std::vector<Variable> counting_;
  std::vector<Variable> columns_;
  std::vector<double> weights_;
};

}  // namespace provenn
