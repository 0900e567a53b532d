#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Vectors in plain floating point. Nothing here is rigorous: it only proposes directions.
namespace provenn::systems {

using Vector = std::vector<double>;

/// The inner product, over the length of `left`.
double inner(std::span<const double> left, std::span<const double> right);
/// target += factor · source, over the length of the source.
void add_scaled(std::span<double> target, double factor, std::span<const double> source);
Vector negated(Vector vector);
Vector unit_vector(std::size_t dimension, std::size_t coordinate);
/// Scales a vector to length 1, unless it is zero. Returns the length that it had.
double normalise(Vector& vector);

/// Takes from each vector its part in the span of the basis, which must be independent.
void project_out(const std::vector<Vector>& basis, std::span<Vector> vectors);

/// One step of a QR decomposition with column pivoting (Businger and Golub 1965).
struct Pivot {
  /// Of the vector that is furthest from the span of the earlier pivots.
  std::size_t index = 0;
  double distance = 0;
  /// Σ weights · vectors is that vector's part across the span. Its own weight is 1, and only
  /// earlier pivots have another. The weights mean nothing after a pivot at distance 0.
  Vector weights{};
};

/// The vectors must be of one length. There are as many pivots as vectors, or as that length.
std::vector<Pivot> pivoted_qr(const std::vector<Vector>& vectors);

/// The rows of a matrix that takes each of these columns to its unit vector, by least squares.
std::vector<Vector> pseudo_inverse(const std::vector<Vector>& columns);

/// A change of coordinates: y = rows · x, and x = Σ y · columns.
struct Basis {
  std::vector<Vector> rows{};
  std::vector<Vector> columns{};
};

/// The basis in which `spread` is the identity and `change` is diagonal. Both matrices must be
/// symmetric, and `spread` positive definite.
Basis diagonalise(const std::vector<Vector>& change, const std::vector<Vector>& spread);

}  // namespace provenn::systems
