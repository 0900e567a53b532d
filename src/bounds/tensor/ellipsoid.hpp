#pragma once

#include <cstddef>
#include <vector>

namespace provenn {

/// An ellipsoid around a zonotope, the set of all z = Σ ε · g over generators g with each |ε| <= 1.
///
/// For any weights w > 0 and any direction y, Cauchy and Schwarz give
///
///     (y · z)² <= (Σ |y · g|)² <= Σ w · Σ (y · g)² / w = yᵀ E y,    where E = Σ w · Σ g gᵀ / w.
///
/// Each weight is its generator's length. A zonotope of many short generators is nearly round, so
/// the ellipsoid fits it far better than a box, whose corners it never reaches.
class Ellipsoid {
 public:
  explicit Ellipsoid(std::size_t dimension) : dimension_(dimension), sum_(dimension * stride()) {}

  /// Adds some generators. Coordinate k of each is at `coordinates[k * count + generator]`.
  void add(const double* coordinates, std::size_t count);
  /// Adds a generator along one axis.
  void add_axis(std::size_t axis, double length);
  /// Adds the generators of another.
  void add(const Ellipsoid& other);

  /// A bound on |a · b| for all points a and b of two ellipsoids, if one below `known` is found,
  /// and else `known`.
  friend double greatest_product(const Ellipsoid& a, const Ellipsoid& b, double known);

 private:
  struct Matrix;
  std::size_t stride() const { return (dimension_ + 7) / 8 * 8; }
  double trace() const;
  Matrix normalised() const;

  std::size_t dimension_;
  std::vector<double> sum_;  // Σ g gᵀ / w, with rows that are padded to whole vectors.
  double weights_ = 0;
  std::size_t generators_ = 0;
};

}  // namespace provenn
