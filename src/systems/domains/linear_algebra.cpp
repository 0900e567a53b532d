#include "systems/domains/linear_algebra.hpp"

#include <cassert>
#include <cmath>
#include <numeric>

namespace provenn::systems {

double inner(std::span<const double> left, std::span<const double> right) {
  assert(left.size() <= right.size());
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

void add_scaled(std::span<double> target, double factor, std::span<const double> source) {
  assert(source.size() <= target.size());
  for (std::size_t i = 0; i < source.size(); ++i) target[i] += factor * source[i];
}

Vector negated(Vector vector) {
  for (double& entry : vector) entry = -entry;
  return vector;
}

Vector unit_vector(std::size_t dimension, std::size_t coordinate) {
  Vector vector(dimension);
  vector[coordinate] = 1;
  return vector;
}

double normalise(Vector& vector) {
  const double length = std::sqrt(inner(vector, vector));
  if (length > 0) {
    for (double& entry : vector) entry /= length;
  }
  return length;
}

}  // namespace provenn::systems
