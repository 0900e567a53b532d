#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/crown.hpp"
#include "bounds/deductions.hpp"
#include "bounds/skeleton.hpp"
#include "bounds/twin_bounds.hpp"

namespace provenn {

/// Derives the skeleton on a smaller box from its parent's, without going back to the graph. In one
/// sweep it bounds every unit anew, drops the ReLUs that are now off, and multiplies out those that
/// are now on, unless it pays to keep them. It allocates nothing once it has seen a skeleton of the
/// same size.
///
/// The child is sound because its box lies within the parent's, so the parent's rows and bounds
/// still hold there, and a ReLU whose argument keeps one sign is zero or that argument exactly.
class IncrementalBounds {
 public:
  /// Each new bound goes to `deductions`, if there are any.
  explicit IncrementalBounds(Deductions* deductions = nullptr) : deductions_(deductions) {}

  /// Only the listed atoms are carried over. Returns false if the bounds of some unit cross, which
  /// means that no point of the box meets what the parent's bounds assumed.
  bool narrow(const Skeleton& parent, std::span<const Interval> box,
              std::span<const std::uint32_t> atoms, Skeleton& child, Context& context);

  /// Narrows to the parent's own box and computes no new bounds, so only the stable ReLUs go.
  void compact(const Skeleton& parent, std::span<const std::uint32_t> atoms, Skeleton& child,
               Context& context);

  /// A bound on the last child loses |coefficient| · gap at each unit. This lays that loss on the
  /// inputs, by their shares in the width of the unit's bounds. `coefficients` are the bound's, for
  /// each variable.
  void blame_inputs(const Skeleton& child, std::span<const double> coefficients,
                    std::vector<double>& blame) const;

 private:
  // What became of a variable of the parent.
  struct Fate {
    enum class Kind : std::uint8_t { off, kept, on } kind;
    std::uint32_t index;  // The child's variable, or the place among the rows that are on.
  };
  struct Move {
    std::uint32_t from;
    std::uint32_t to;
  };

  bool sweep(const Skeleton& parent, std::span<const Interval> box,
             std::span<const std::uint32_t> atoms, Skeleton& child, Context& context);
  void rewrite(const Skeleton& child);
  void drop_columns_that_are_off();
  void drop_empty_columns();
  bool needs_bounds(const Unit& unit) const;
  void enclose(const Skeleton& parent, std::size_t first_unit, const Skeleton& child);
  bool place_units(const Skeleton& parent, std::size_t first_unit, Skeleton& child);
  void open_gates(const Skeleton& parent, std::size_t first_unit);
  bool place_gated(const GatedUnit& gated, Unit unit, const Row& row, std::size_t enclosed,
                   Skeleton& child);
  void place_twins(const Skeleton& parent, const Block& block, Skeleton& child, Context& context);
  void multiply_out(const Row& row);
  void record_shares(const Skeleton& child, std::size_t row);

  Deductions* deductions_;
  Crown crown_;
  TwinBounds twin_bounds_;
  std::vector<Twin> twins_;
  bool bounds_anew_ = true;
  bool keeps_layers_ = false;
  std::size_t inputs_ = 0;
  std::size_t stride_ = 0;  // The distance between the rows of `on_weights_`.
  std::size_t width_ = 0;   // The columns of the rows being rewritten.
  std::vector<Fate> fates_;
  std::vector<Row> rows_;       // Rows of the parent, which `rewrite` turns into rows of the child.
  std::vector<Row> open_rows_;  // Those of them that need bounds.
  std::vector<const GatedUnit*> gates_;  // For each of `rows_`, or empty if the parent has none.
  bool opens_gates_ = false;
  std::vector<double> gated_weights_;
  std::vector<double> product_weights_;
  std::vector<double> rewritten_;
  std::vector<Row> on_rows_;
  std::vector<double> on_weights_;
  std::vector<Move> kept_columns_;
  std::vector<std::uint32_t> on_columns_;
  std::vector<std::uint32_t> on_indices_;
  std::vector<double> factors_;
  std::vector<double> column_sizes_;
  std::vector<Variable> used_columns_;
  std::vector<double> shares_;  // For each unit of the child, a row over the inputs that sums to 1.
};

}  // namespace provenn
