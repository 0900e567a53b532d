#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bounds/tensor/tensor_bounds.hpp"

namespace provenn {

/// The same query with the products regrouped for each of some atoms.
///
/// A sweep that gives the results y of a product the coefficients λ pays Σ |λ| · remainder, as if
/// all were at their worst at once, and no ascent or split can lower that. But Σ λ · y is a sum of
/// fewer products u · v, since results share factors: Σ_j λ_j · (a · b_j) = a · Σ_j λ_j · b_j. So
/// the graph gets nodes that compute the sum in this second way, and the atom gets the difference
/// of the two ways, which is exactly zero. That cancels λ, and the remainders with it.
///
/// The costliest of the new products become ((u + v)² - (u - v)²) / 4. Those squares are units, so
/// an ascent chooses their planes and a search splits them. The others of a node make long dot
/// products, which have one remainder each.
///
/// Every number that is chosen on the way is a guess. The atoms keep their values whatever it is,
/// and are then bounded as any others are.
class Regrouping {
 public:
  /// `plain` must be bounded, and its query must outlive the regrouping. Each listed atom gets
  /// squares for at most `squared` products.
  Regrouping(const TensorBounds& plain, std::span<const std::uint32_t> atoms, std::size_t squared);
  Regrouping(const Regrouping&) = delete;
  Regrouping& operator=(const Regrouping&) = delete;
  ~Regrouping() = default;

  /// Its atoms have the numbers and the values of the plain ones.
  const TensorQuery& query() const { return *query_; }
  /// Whether every regrouped product has its squares.
  bool is_all_squares() const { return is_all_squares_; }

 private:
  Graph graph_;
  std::vector<Atom> atoms_;
  std::optional<TensorQuery> query_;
  bool is_all_squares_ = true;
};

/// What the remainders of products take from an atom's bound by back-substitution.
double cost_of_products(const TensorBounds& bounds, std::uint32_t atom);

}  // namespace provenn
