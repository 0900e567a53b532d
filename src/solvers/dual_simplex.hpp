#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "exact/interval.hpp"

namespace provenn {

/// A dense floating-point LP solver for small problems: minimise cost · x, with every x in a finite
/// range and every row · x in a range. It only proposes points and multipliers, which callers
/// check. It allocates nothing once it has seen a problem of the same size.
class DualSimplex {
 public:
  enum class Status : std::uint8_t { optimal, infeasible, gave_up };

  /// Starts an LP with no rows, and with a range and a cost for each column.
  void reset(std::span<const Interval> ranges, std::span<const double> costs);
  /// Rows may be added after a solve, and the next one goes on from there.
  void add_row(std::span<const double> coefficients, Interval range);

  /// Ranges may be narrowed after a solve too.
  void narrow_column(std::size_t column, Interval range);
  void narrow_row(std::size_t row, Interval range) { narrow_column(columns_ + row, range); }

  /// Stops early, as `optimal`, once the multipliers show that the cost is above `enough`.
  Status solve(std::size_t most_pivots, double enough = infinity);
  /// After an optimal solve, goes on to the optimum for other costs by the primal method. Where the
  /// costs are alike, that takes few pivots. It stops early as `solve` does.
  Status change_costs(std::span<const double> costs, std::size_t most_pivots,
                      double enough = infinity);
  /// At the point that the last solve ended on.
  double cost() const;
  /// The multiplications done since the last reset.
  double work() const { return work_; }

  double value(std::size_t column) const { return values_[column]; }
  /// The y for which (cost + Σ y · row) · x is least at the solution: positive where a row's upper
  /// end binds. For an infeasible problem, Σ y · row alone shows the contradiction.
  double multiplier(std::size_t row) const { return multipliers_[row]; }

 private:
  struct Breakpoint {
    double ratio;
    std::size_t column;
  };

  struct Descent {
    std::size_t column;
    double most_gain = 0;  // What the cost would fall by if no row stopped any column.
  };

  std::span<double> tableau_row(std::size_t row) { return {&tableau_[row * columns_], columns_}; }
  std::size_t most_violated_row() const;
  std::size_t entering_column(std::size_t row);
  Descent steepest_descent() const;
  void advance(std::size_t column);
  void move(std::size_t column, double change);
  void pivot(std::size_t row, std::size_t column, double end);
  void read_multipliers(std::span<const double> combination, double sign);

  // Variables are the columns and then the rows. basic[i] = Σ tableau[i][j] · nonbasic[j].
  std::size_t columns_ = 0;
  std::vector<Interval> ranges_;
  std::vector<double> values_;
  std::vector<std::size_t> basic_;
  std::vector<std::size_t> nonbasic_;
  std::vector<double> tableau_;
  std::vector<double> costs_;
  std::vector<double> reduced_costs_;
  std::vector<double> multipliers_;
  std::vector<Breakpoint> breakpoints_;
  std::vector<std::uint32_t> touched_rows_;
  std::vector<double> factors_;
  double work_ = 0;
};

}  // namespace provenn
