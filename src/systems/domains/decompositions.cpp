// Eigen is slow to compile, so only this file includes it.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <cassert>
#include <cmath>

#include "systems/domains/linear_algebra.hpp"

namespace provenn::systems {
namespace {

using Qr = Eigen::ColPivHouseholderQR<Eigen::MatrixXd>;

Eigen::MatrixXd matrix_of(const std::vector<Vector>& vectors) {
  Eigen::MatrixXd columns(vectors.front().size(), vectors.size());
  for (Eigen::Index j = 0; j < columns.cols(); ++j) {
    assert(std::ssize(vectors[j]) == columns.rows());
    std::ranges::copy(vectors[j], columns.col(j).data());
  }
  return columns;
}

Qr decompose(const std::vector<Vector>& vectors) { return Qr(matrix_of(vectors)); }

}  // namespace

// The first columns of Q span the basis, so the part to drop is the head of Qᵀ · vector.
void project_out(const std::vector<Vector>& basis, std::span<Vector> vectors) {
  if (basis.empty()) return;
  const Qr qr = decompose(basis);
  assert(qr.cols() <= qr.rows());
  for (Vector& vector : vectors) {
    assert(std::ssize(vector) == qr.rows());
    Eigen::VectorXd rest = Eigen::VectorXd::Map(vector.data(), qr.rows());
    rest.applyOnTheLeft(qr.householderQ().transpose());
    rest.head(qr.cols()).setZero();
    rest.applyOnTheLeft(qr.householderQ());
    std::copy_n(rest.data(), vector.size(), vector.begin());
  }
}

// Above its diagonal, a column of R is the vector's part within the span of the earlier pivots.
// Back-substitution writes that part in terms of those pivots.
std::vector<Pivot> pivoted_qr(const std::vector<Vector>& vectors) {
  if (vectors.empty()) return {};
  const Qr qr = decompose(vectors);
  const Eigen::MatrixXd& r = qr.matrixQR();
  const auto& order = qr.colsPermutation().indices();
  std::vector<Pivot> pivots;
  for (Eigen::Index k = 0; k < std::min(r.rows(), r.cols()); ++k) {
    Eigen::VectorXd within = r.col(k).head(k);
    r.topLeftCorner(k, k).triangularView<Eigen::Upper>().solveInPlace(within);
    Vector weights = unit_vector(vectors.size(), order[k]);
    for (Eigen::Index j = 0; j < k; ++j) weights[order[j]] = -within[j];
    pivots.push_back({static_cast<std::size_t>(order[k]), std::abs(r(k, k)), std::move(weights)});
  }
  return pivots;
}

std::vector<Vector> pseudo_inverse(const std::vector<Vector>& columns) {
  const Qr qr = decompose(columns);
  std::vector<Vector> rows(columns.size(), Vector(qr.rows()));
  for (Eigen::Index j = 0; j < qr.rows(); ++j) {
    const Eigen::VectorXd solution = qr.solve(Eigen::VectorXd::Unit(qr.rows(), j));
    for (Eigen::Index i = 0; i < qr.cols(); ++i) rows[i][j] = solution[i];
  }
  return rows;
}

// The eigenvectors V have Vᵀ · spread · V = I, so spread · V is the inverse of Vᵀ.
Basis diagonalise(const std::vector<Vector>& change, const std::vector<Vector>& spread) {
  if (spread.empty()) return {};
  const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix_of(change),
                                                                         matrix_of(spread));
  Basis basis;
  for (const auto& column : solver.eigenvectors().colwise()) {
    basis.rows.emplace_back(column.begin(), column.end());
    Vector& image = basis.columns.emplace_back();
    for (const Vector& row : spread) image.push_back(inner(row, basis.rows.back()));
  }
  return basis;
}

}  // namespace provenn::systems
