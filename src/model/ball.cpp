#include "model/ball.hpp"

#include <cmath>
#include <memory>

namespace provenn {

Rational Ball::squared_distance(std::span<const Rational> inputs) const {
  Rational sum;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Rational offset = inputs[i] - centre[i];
    sum += offset * offset;
  }
  return sum;
}

bool Ball::contains(std::span<const Rational> inputs) const {
  return squared_distance(inputs) <= Rational(radius) * radius;
}

Formula Ball::encode(Graph& graph) const {
  const Values inputs = graph.inputs();
  const Values offsets =
      graph.add_binary(Operation::subtract, inputs, graph.add_constants(Coefficients(centre)));
  const Values squared =
      graph.add_linear(std::make_shared<const Coefficients>(std::vector(inputs.size(), 1.0)),
                       graph.add_binary(Operation::multiply, offsets, offsets));
  return Formula::of({{{squared.front(), 1}}, -Rational(radius) * radius});
}

// The margin leaves room for rounding the point to float32.
void Ball::project(std::span<double> point) const {
  double squared = 0;
  double size = 0;
  for (std::size_t i = 0; i < point.size(); ++i) {
    squared += (point[i] - centre[i]) * (point[i] - centre[i]);
    size += point[i] * point[i];
  }
  const double reach = std::max(0.999 * radius, radius - 1e-6 * (std::sqrt(size) + radius));
  if (squared <= reach * reach) return;
  const double scale = reach / std::sqrt(squared);
  for (std::size_t i = 0; i < point.size(); ++i) {
    point[i] = centre[i] + scale * (point[i] - centre[i]);
  }
}

}  // namespace provenn
