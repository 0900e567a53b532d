#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/context.hpp"
#include "bounds/skeleton.hpp"
#include "solvers/dual_simplex.hpp"

namespace provenn::systems::polytopes {

using Vector = std::vector<double>;

double inner(std::span<const double> left, std::span<const double> right);
/// target += factor · source, over the length of the source.
void add_scaled(std::span<double> target, double factor, std::span<const double> source);
Vector negated(Vector vector);
Vector unit_vector(std::size_t dimension, std::size_t coordinate);
/// Scales a vector to length 1, unless it is zero. Returns the length that it had.
double normalise(Vector& vector);

/// The points at which normal · x lies in a range. A half-space has one infinite end.
struct Slab {
  Vector normal;  ///< Missing coordinates at the end are 0.
  Interval range;
};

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
struct Meter {
  Context& context;
  double work = 0;
};

/// The one rigorous step of all polytope methods: an LP proposes multipliers, and the bound that
/// they give is worked out with its rounding error (Neumaier and Shcherbina 2004).
///
/// Each LP starts where the last one ended, so ask in an order in which directions change little.
class Maximiser {
 public:
  /// The polytope must stay as it is.
  Maximiser(const Polytope& polytope, Meter& meter);

  Support maximise(std::span<const double> direction);
  /// Encloses direction · x. The result is empty only if the polytope is.
  Interval range(const Vector& direction);

 private:
  using Status = DualSimplex::Status;

  Status start(const std::vector<std::size_t>& rows);
  Status mend(Status status, Vector& point);
  std::optional<std::size_t> most_broken_slab(const Vector& point);
  void add_row(std::size_t slab);
  double size_on_box(std::span<const double> weights) const;
  double dual_bound(std::span<const double> direction);

  const Polytope& polytope_;
  Meter& meter_;
  double tolerance_ = 0;
  Vector normals_;  // Of the slabs, as the columns of a matrix.
  DualSimplex simplex_;
  bool is_warm_ = false;
  std::vector<std::size_t> rows_;  // The slabs that are in the LP.
  Box unwatched_;                  // The range of each slab that is not; else everything.
  Vector costs_;
  Vector numbers_;
};

/// True only if it is certain.
bool contains(const Polytope& outer, const Polytope& inner, Meter& meter);

}  // namespace provenn::systems::polytopes
