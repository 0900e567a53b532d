#include "bounds/tensor/ellipsoid.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>

#include "exact/interval.hpp"
#include "kernels/kernels.hpp"

namespace provenn {
namespace {

// Weights and traces are at least this, beside which no underflow counts.
constexpr double least_weight = 1e-100;
// This factor covers the few roundings in working out a norm, a trace or an error.
constexpr double rounded_upwards = 1 + 0x1p-20;

}  // namespace

// A square matrix that is within `error` of a true one, in the Frobenius norm.
struct Ellipsoid::Matrix {
  std::size_t size;
  std::size_t stride;
  std::vector<double> entries;
  double error = 0;

  double norm() const {
    return std::sqrt(std::inner_product(entries.begin(), entries.end(), entries.begin(), 1e-280)) *
           rounded_upwards;
  }
  // This bounds the error of the product's norm, and of its trace too, with `terms` in each sum.
  double error_of_product(const Matrix& other, std::size_t terms) const {
    const double own = norm();
    const double others = other.norm();
    return (own * other.error + error * (others + other.error) +
            rounding_share(terms) * own * others + 1e-280) *
           rounded_upwards;
  }
  Matrix times(const Matrix& other) const {
    Matrix product{size, stride, std::vector<double>(entries.size()),
                   error_of_product(other, size)};
    kernels::multiply_add(kernels::Product<double>{size,
                                                   stride,
                                                   size,
                                                   entries.data(),
                                                   stride,
                                                   1,
                                                   {other.entries.data(), stride},
                                                   {product.entries.data(), stride}});
    return product;
  }
  // An upper bound on the trace of the true product.
  double trace_with(const Matrix& other) const {
    double trace = 0;
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t k = 0; k < size; ++k)
        trace += entries[i * stride + k] * other.entries[k * stride + i];
    }
    return trace + error_of_product(other, size * size);
  }
};

void Ellipsoid::add(const double* coordinates, std::size_t count) {
  thread_local std::vector<double> directions;
  directions.assign(count * stride(), 0);
  for (std::size_t generator = 0; generator < count; ++generator) {
    double squares = 0;
    for (std::size_t k = 0; k < dimension_; ++k)
      squares += coordinates[k * count + generator] * coordinates[k * count + generator];
    const double weight = std::sqrt(squares) + least_weight;
    const double inverse = 1 / weight;
    for (std::size_t k = 0; k < dimension_; ++k)
      directions[generator * stride() + k] = coordinates[k * count + generator] * inverse;
    weights_ += weight;
  }
  kernels::multiply_add(kernels::Product<double>{dimension_,
                                                 stride(),
                                                 count,
                                                 coordinates,
                                                 count,
                                                 1,
                                                 {directions.data(), stride()},
                                                 {sum_.data(), stride()}});
  generators_ += count;
}

void Ellipsoid::add_axis(std::size_t axis, double length) {
  sum_[axis * stride() + axis] += length;
  weights_ += length;
  ++generators_;
}

void Ellipsoid::add(const Ellipsoid& other) {
  assert(dimension_ == other.dimension_);
  std::ranges::transform(sum_, other.sum_, sum_.begin(), std::plus());
  weights_ += other.weights_;
  generators_ += other.generators_ + 1;
}

double Ellipsoid::trace() const {
  double trace = least_weight;
  for (std::size_t k = 0; k < dimension_; ++k) trace += sum_[k * stride() + k];
  return trace;
}

// Each entry is off by a share of Σ |g_i| · |g_k| / w, and the norm of those is at most the trace.
Ellipsoid::Matrix Ellipsoid::normalised() const {
  Matrix matrix{dimension_, stride(), sum_, rounding_share(generators_ + dimension_ + 8)};
  const double inverse = 1 / trace();
  for (double& entry : matrix.entries) entry *= inverse;
  return matrix;
}

// With A and B for the two matrices E, (a · b)² is at most bᵀ A b, and so at most the greatest
// eigenvalue of A B. Those are all real and not negative, so none is above the eighth root of the
// trace of (A B)⁸. The trace of A B itself is their sum, and shows early when there is no hope.
double greatest_product(const Ellipsoid& a, const Ellipsoid& b, double known) {
  assert(a.dimension_ == b.dimension_);
  const auto radius = [](const Ellipsoid& each) {
    const double weights = each.weights_ * (1 + rounding_share(each.generators_)) + least_weight;
    return std::sqrt(weights * each.trace());
  };
  const double scale = radius(a) * radius(b) * rounded_upwards;
  const auto is_hopeless = [&](double eigenvalue) {
    return !(scale * std::sqrt(eigenvalue) < known);
  };
  const Ellipsoid::Matrix left = a.normalised();
  const Ellipsoid::Matrix right = b.normalised();
  const double sum = left.trace_with(right);
  if (is_hopeless(sum / static_cast<double>(a.dimension_))) return known;
  const Ellipsoid::Matrix first = left.times(right);
  if (is_hopeless(first.trace_with(first) / sum)) return known;
  const Ellipsoid::Matrix second = first.times(first);
  const Ellipsoid::Matrix fourth = second.times(second);
  const double eigenvalue = std::sqrt(std::sqrt(std::sqrt(fourth.trace_with(fourth))));
  return is_hopeless(eigenvalue) ? known : scale * std::sqrt(eigenvalue);
}

}  // namespace provenn
