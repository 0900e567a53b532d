#pragma once

#include <cstddef>
#include <span>

#include "solvers/dual_simplex.hpp"
#include "solvers/sparse_simplex.hpp"

namespace provenn {

/// An LP of any size, with the calls of `DualSimplex`. One that is declared large goes to Clp, if
/// that can be loaded. Either solver only proposes, so the choice never changes a verdict.
class LinearProgram {
 public:
  using Status = DualSimplex::Status;

  void reset(std::span<const Interval> ranges, std::span<const double> costs, bool is_large) {
    is_sparse_ = is_large && SparseSimplex::is_available();
    is_sparse_ ? sparse_.reset(ranges, costs) : dense_.reset(ranges, costs);
  }
  void add_row(std::span<const double> coefficients, Interval range) {
    is_sparse_ ? sparse_.add_row(coefficients, range) : dense_.add_row(coefficients, range);
  }
  void narrow_column(std::size_t column, Interval range) {
    is_sparse_ ? sparse_.narrow_column(column, range) : dense_.narrow_column(column, range);
  }
  void narrow_row(std::size_t row, Interval range) {
    is_sparse_ ? sparse_.narrow_row(row, range) : dense_.narrow_row(row, range);
  }
  Status solve(std::size_t most_pivots, double enough) {
    return is_sparse_ ? sparse_.solve(most_pivots, enough) : dense_.solve(most_pivots, enough);
  }

  bool is_sparse() const { return is_sparse_; }
  double work() const { return is_sparse_ ? sparse_.work() : dense_.work(); }
  double value(std::size_t column) const {
    return is_sparse_ ? sparse_.value(column) : dense_.value(column);
  }
  double multiplier(std::size_t row) const {
    return is_sparse_ ? sparse_.multiplier(row) : dense_.multiplier(row);
  }

 private:
  bool is_sparse_ = false;
  DualSimplex dense_;
  SparseSimplex sparse_;
};

}  // namespace provenn
