#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/skeleton.hpp"
#include "model/system/slab.hpp"
#include "solvers/dual_simplex.hpp"
#include "solvers/safe_dual_bound.hpp"
#include "systems/domains/linear_algebra.hpp"

namespace provenn::systems::polytopes {

/// The points of a finite box that lie in every slab. Each double stands for itself, exactly.
struct Polytope {
  Box box{};
  std::vector<Slab> slabs{};

  std::size_t dimension() const { return box.size(); }
};

/// How far a set reaches in a direction.
struct Support {
  /// Rigorously, no point lies further. It is -infinity only if the set is certainly empty.
  double bound = -infinity;
  /// A guess at a point that lies that far.
  Vector point{};

  bool is_empty() const { return bound == -infinity; }
};

/// Counts multiplications, roughly, and checks the limits.
struct WorkMeter {
  Context& context;
  double work = 0;
};

/// The support function of a polytope, on which all polytope methods rest. An LP only proposes
/// multipliers; the bound is the `safe_dual_bound` that they give.
///
/// Each LP starts where the last one ended, so ask in an order in which directions change little.
class Maximiser {
 public:
  /// The polytope must stay as it is.
  Maximiser(const Polytope& polytope, WorkMeter& meter);

  Support maximise(std::span<const double> direction);
  /// The bound of `maximise` alone. One that is at most `enough` need not be tight, and takes fewer
  /// pivots. The caller must check the limits.
  double bound(std::span<const double> direction, double enough = -infinity);
  /// Encloses direction · x. The result is empty only if the polytope is.
  Interval range(const Vector& direction);

 private:
  using Status = DualSimplex::Status;

  Status start(const std::vector<std::size_t>& rows);
  Status add_broken_slabs(Status status);
  std::optional<std::size_t> most_broken_slab(const Vector& point);
  void add_row(std::size_t slab);
  double size_on_box(std::span<const double> weights) const;
  double dual_bound(std::span<const double> direction);

  const Polytope& polytope_;
  WorkMeter& meter_;
  double tolerance_ = 0;
  Vector normals_;  // Of the slabs, as the columns of a matrix.
  DualSimplex simplex_;
  bool is_warm_ = false;
  std::vector<std::size_t> rows_;  // The slabs that are in the LP.
  Box unwatched_;                  // The range of each other slab; the whole line for these.
  Vector point_;
  std::vector<DualRow> dual_rows_;
  Vector costs_;
  Vector numbers_;
};

/// True only if it is proved that `outer` contains `inner`.
bool contains(const Polytope& outer, const Polytope& inner, WorkMeter& meter);

}  // namespace provenn::systems::polytopes
