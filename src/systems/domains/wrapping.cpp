#include "systems/domains/wrapping.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>

#include "bounds/skeleton.hpp"

namespace provenn::systems {
namespace {

// The covariance of points that are spread evenly over the slices' symbols, as a square matrix.
Vector covariance_of(std::span<const Slice> slices) {
  const std::size_t size = slices[0].box.size();
  Vector covariance(size * size);
  Vector mean(size);
  Vector vector(size);
  const auto add_square = [&](double weight) {
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = weight * vector[i];
      for (std::size_t j = 0; j < size; ++j) covariance[i * size + j] += factor * vector[j];
    }
  };
  for (const auto& [set, symbols, box] : slices) {
    for (std::size_t j = 0; j < symbols.size(); ++j) {
      for (std::size_t i = 0; i < size; ++i) vector[i] = set->rows[i].weights[j];
      add_square(symbols[j].width() * symbols[j].width() / 12);
    }
    for (std::size_t i = 0; i < size; ++i) {
      const AffineForm& row = set->rows[i];
      vector[i] = row.constant - slices[0].box[i].middle();
      for (std::size_t j = 0; j < symbols.size(); ++j)
        vector[i] += row.weights[j] * (symbols[j].lower + symbols[j].upper) / 2;
      mean[i] += vector[i];
    }
    add_square(1);
  }
  vector = mean;
  add_square(-1 / static_cast<double>(slices.size()));
  return covariance;
}

// Encloses normal · x on the slices, unless that is wider than `widest`.
std::optional<Interval> range_along(const Vector& normal, std::span<const Slice> slices,
                                    double widest) {
  Interval all = no_numbers;
  Vector weights;
  for (const auto& [set, symbols, box] : slices) {
    weights.assign(symbols.size(), 0);
    double constant = 0;
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < normal.size(); ++i) {
      if (normal[i] == 0) continue;
      const AffineForm& row = set->rows[i];
      double extent = std::abs(row.constant) + row.error;
      for (std::size_t j = 0; j < weights.size(); ++j) {
        weights[j] += normal[i] * row.weights[j];
        extent += std::abs(row.weights[j]);
      }
      constant += normal[i] * row.constant;
      error += std::abs(normal[i]) * row.error;
      size += std::abs(normal[i]) * extent;
    }
    error += rounding_share(normal.size() + weights.size() + 4) * size + underflow_allowance;
    if (!(error < largest_magnitude)) return std::nullopt;
    Interval range{constant - error, constant + error};
    for (std::size_t j = 0; j < weights.size(); ++j) {
      range.lower += std::min(weights[j] * symbols[j].lower, weights[j] * symbols[j].upper);
      range.upper += std::max(weights[j] * symbols[j].lower, weights[j] * symbols[j].upper);
    }
    all = hull(all, range);
    if (!(all.width() < widest)) return std::nullopt;
  }
  return all;
}

}  // namespace

// This is a Cholesky decomposition with pivoting, which only chooses the normals. Each side's range
// then encloses every slice rigorously, and its coordinate is that side's value less the earlier
// coordinates' part.
Zonotope wrap(std::span<const Slice> slices, double slant_share) {
  assert(!slices.empty());
  const std::size_t size = slices[0].box.size();
  Vector covariance = covariance_of(slices);
  const auto variance = [&](std::size_t i) { return covariance[i * size + i]; };
  Vector whole_variances(size);
  std::vector<Vector> normals;
  for (std::size_t i = 0; i < size; ++i) {
    whole_variances[i] = variance(i);
    normals.push_back(unit_vector(size, i));
  }
  std::vector<std::size_t> left(size);
  std::iota(left.begin(), left.end(), 0);

  Zonotope wrapped{std::vector<AffineForm>(size)};
  while (!left.empty()) {
    const auto widest = std::ranges::max_element(left, {}, variance);
    const std::size_t pivot = *widest;
    left.erase(widest);
    Interval upright = no_numbers;
    for (const Slice& slice : slices) upright = hull(upright, slice.box[pivot]);
    const bool may_slant =
        variance(pivot) < 2 * slant_share * slant_share * whole_variances[pivot] &&
        left.size() + 1 < size;
    const auto slanted = may_slant
                             ? range_along(normals[pivot], slices, slant_share * upright.width())
                             : std::nullopt;
    wrapped.free(pivot, slanted.value_or(upright));
    if (slanted) {
      Vector direction = negated(normals[pivot]);
      direction[pivot] = 1;
      wrapped.rows[pivot] = wrapped.along(direction);
    }
    if (!(variance(pivot) > 1e-12 * whole_variances[pivot])) continue;
    for (const std::size_t i : left) {
      const double slant = covariance[i * size + pivot] / variance(pivot);
      if (!(std::abs(slant) < 2)) continue;
      add_scaled(normals[i], -slant, normals[pivot]);
      for (const std::size_t j : left)
        covariance[i * size + j] -= slant * covariance[pivot * size + j];
    }
  }
  return wrapped;
}

std::size_t work_to_wrap(std::span<const Slice> slices) {
  const std::size_t size = slices[0].box.size();
  std::size_t work = size * (2000 + 100 * size);
  for (const Slice& slice : slices) work += size * (100 + slice.symbols.size() * (40 + 8 * size));
  return work;
}

Zonotope in_basis(const Zonotope& set, const Basis& basis) {
  Zonotope image{.symbols = set.symbols, .facts = set.facts};
  image.rows.reserve(basis.rows.size());
  for (const Vector& row : basis.rows) image.rows.push_back(set.along(row));
  for (AffineForm& row : image.rows) row.weights.resize(set.symbols);
  return image;
}

// With N the rows and S the columns, x = S · N x + (I - S N) x for any S. The second term is mere
// rounding, or else the whole of a coordinate that the basis leaves out, and the box bounds it.
Zonotope from_basis(const Zonotope& image, const Basis& basis, std::span<const Interval> box) {
  const std::size_t count = basis.rows.size();
  Zonotope set{.symbols = image.symbols};
  set.rows.reserve(box.size());
  Vector factors(count);
  for (std::size_t i = 0; i < box.size(); ++i) {
    for (std::size_t k = 0; k < count; ++k) factors[k] = basis.columns[k][i];
    double rest = 0;
    for (std::size_t j = 0; j < box.size(); ++j) {
      double entry = i == j ? 1 : 0;
      double size = entry;
      for (std::size_t k = 0; k < count; ++k) {
        entry -= factors[k] * basis.rows[k][j];
        size += std::abs(factors[k] * basis.rows[k][j]);
      }
      rest += (std::abs(entry) + rounding_share(count + 1) * size + underflow_per_size) *
              box[j].magnitude();
    }
    AffineForm& row = set.rows.emplace_back(image.along(factors));
    row.error = (row.error + rest) * (1 + rounding_share(box.size() + 2)) + underflow_per_size;
    row.range = intersect(row.range + Interval::ball(0, 2 * rest), box[i]);
    const bool is_left_out =
        std::ranges::all_of(factors, [](double factor) { return factor == 0; });
    if (is_left_out || !(row.error < largest_magnitude) || row.range.empty())
      row = AffineForm::any_in(box[i]);
  }
  return set;
}

}  // namespace provenn::systems
