#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "solvers/dual_simplex.hpp"

namespace provenn {

/// Clp's dual simplex, for large LPs, with the same calls as `DualSimplex`. It holds only the LP
/// and a basis, which Clp factorises anew at each solve. So a copy is cheap, and no rounding error
/// is handed on from one solve to the next.
class SparseSimplex {
 public:
  /// Whether Clp can be loaded, which the first call tries. Nothing else may be called if not.
  static bool is_available();

  void reset(std::span<const Interval> ranges, std::span<const double> costs);
  void add_row(std::span<const double> coefficients, Interval range);
  void narrow_column(std::size_t column, Interval range) { columns_.set(column, range); }
  void narrow_row(std::size_t row, Interval range) { rows_.set(row, range); }

  /// Gives up at once on an LP with a number so large that Clp would take it for infinite.
  DualSimplex::Status solve(std::size_t most_pivots, double enough = infinity);
  /// In the multiplications that `DualSimplex` does in the same time.
  double work() const { return work_; }
  double value(std::size_t column) const { return values_[column]; }
  double multiplier(std::size_t row) const { return multipliers_[row]; }

 private:
  struct Ranges {
    std::vector<double> lower;
    std::vector<double> upper;

    void add(Interval range);
    void set(std::size_t index, Interval range);
    bool is_moderate() const;
  };

  Ranges columns_;
  Ranges rows_;
  std::vector<double> costs_;
  // The matrix, in compressed rows.
  std::vector<int> row_starts_;
  std::vector<int> entry_columns_;
  std::vector<double> entries_;
  std::vector<unsigned char> basis_;  // Clp's status of each column, and then of each row.
  std::vector<double> values_;
  std::vector<double> multipliers_;
  double work_ = 0;
};

}  // namespace provenn
