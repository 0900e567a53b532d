#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "bounds/lagrangian.hpp"
#include "bounds/skeleton.hpp"
#include "solvers/linear_program.hpp"

namespace provenn {

/// A skeleton of ReLUs as an LP, with each relaxed to a triangle (Ehlers 2017). A side of a
/// triangle becomes a row only once a solution breaks it. A copy goes on from the same tableau, so
/// a branch takes few pivots. The LP only proposes multipliers: every bound comes from
/// `Lagrangian`. Any other unit gets its lines as rows in the same way, those that are tightest at
/// the solution, and twin ReLUs get the faces of their hull.
///
/// An LP starts on the dense simplex, which is several times as fast as Clp up to a few hundred
/// rows. If it outgrows that, or the simplex breaks down, the caller goes on by `restart`.
class TriangleLp {
 public:
  /// Whether every unit is a staircase, or a ReLU that is not off. Splits then make the LP exact.
  static bool suits(const Skeleton& skeleton);
  /// The most entries that its tableau is likely to have.
  static double size(const Skeleton& skeleton) {
    return static_cast<double>(skeleton.units().size() * skeleton.variables());
  }

  /// Starts to minimise the greatest of the atoms that will be assumed, out of those listed, on a
  /// part of the skeleton's box and of its units' bounds.
  void start(const Skeleton& skeleton, std::span<const Interval> box,
             std::span<const Interval> bounds, std::span<const std::uint32_t> atoms);
  /// Starts anew with the present phases and no assumed atoms, on Clp unless the LP was small.
  void restart(std::span<const std::uint32_t> atoms, const Context& context);
  /// A `hard` atom must hold, where the others need only stay below their greatest.
  void assume(std::uint32_t atom, bool hard);
  void set_phase(std::size_t unit, bool on);
  /// Confines the argument of a unit that is no ReLU.
  void narrow(std::size_t unit, Interval bounds);
  /// Whether the assumed atoms cannot all hold. If they may, the LP has values to look at.
  bool refute(Lagrangian& check, Context& context);
  /// After `refute` has failed: whether the values are a solution, or the solver gave up.
  bool is_solved() const { return status_ == LinearProgram::Status::optimal; }

  /// Starts anew, and returns a lower bound on sign · a unit's argument.
  double least(const Skeleton& skeleton, std::span<const Interval> bounds, std::size_t unit,
               double sign, Lagrangian& check);

  const std::vector<Interval>& bounds() const { return bounds_; }
  double value(Variable variable) const { return lp_.value(variable); }
  double value(const Row& row) const;
  double argument(std::size_t unit) const { return arguments_[unit]; }
  /// By how much a unit's output is above its ReLU or off its stairs. It is 0 if that is hardly so,
  /// and for a unit that no split makes exact.
  double excess(std::size_t unit) const;
  /// How fast the LP's value would rise if a unit's chord, or its lines, were moved inwards.
  double chord_multiplier(std::size_t unit) const;
  /// Returns the multiplications done since the last call.
  double take_work() { return std::exchange(work_, 0); }

 private:
  static constexpr std::uint32_t absent = -1;

  // slope · argument - output has a limit on one side.
  struct LineRow {
    std::uint32_t unit;
    std::uint32_t row;
    double slope;
    double offset;
  };
  // A plane of twins, less the difference of their outputs, has a limit on one side.
  struct PlaneRow {
    const Twin* twin;
    std::uint32_t row;
    TwinPlane plane;
  };

  void lay_out(const Skeleton& skeleton, std::span<const Interval> box,
               std::span<const Interval> bounds);
  Interval range_of_greatest(std::span<const std::uint32_t> atoms) const;
  void open(Interval greatest, bool is_large = false);
  std::uint32_t add_row(const Row& row, double factor, std::uint32_t own, Interval range);
  void add_floor(std::size_t unit, const Row& row);
  void add_broken_lines(std::size_t unit, const Row& row);
  void add_broken_plane(const Twin& twin);
  bool is_outgrown(std::size_t dense_rows) const;
  bool add_broken_rows(std::size_t units, std::size_t dense_rows = absent);
  bool add_cuts(int& rounds);
  LinearProgram::Status solve(double enough, Context* context = nullptr);
  double multiplier(std::uint32_t row) const { return row == absent ? 0 : lp_.multiplier(row); }
  double check_multipliers(Lagrangian& check);

  const Skeleton* skeleton_ = nullptr;
  std::span<const Interval> box_;
  std::vector<Interval> bounds_;
  LinearProgram lp_;  // Its columns are the skeleton's variables, and then the greatest atom.
  // For a ReLU, its row output >= argument. For another unit, the row of its argument's bounds.
  std::vector<std::uint32_t> floor_rows_;
  std::vector<std::uint32_t> chord_rows_;
  std::vector<LineRow> line_rows_;
  std::vector<PlaneRow> plane_rows_;
  std::vector<std::uint32_t> atom_rows_;
  std::uint32_t rows_ = 0;
  std::vector<double> arguments_;
  std::vector<double> numbers_;  // The costs or the row that is being written.
  Box columns_;
  double work_ = 0;
  LinearProgram::Status status_ = LinearProgram::Status::optimal;
};

}  // namespace provenn
