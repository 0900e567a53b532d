#include <algorithm>
#include <cmath>
#include <utility>

#include "bounds/tensor/tensor_bounds.hpp"

// The part of `TensorBounds` for products of two matrices. To every sweep such a node is linear: it
// is its tangent at the centre, with a remainder for each element.
namespace provenn {
namespace {

// The number that stands for a factor's value at the centre in the tangent.
double as_weight(Interval centre) {
  return std::abs(centre.middle()) < tensor::least_magnitude ? 0 : centre.middle();
}

// One element of a factor: how far it moves, and how far its weight is from its centre.
struct FactorSize {
  double change;
  double doubt;
};

}  // namespace

void TensorBounds::make_tangent(std::size_t node) {
  const tensor::TensorNode& what = graph()[node];
  const auto weights_of = [&](const Values& values) {
    std::vector<double> weights;
    weights.reserve(values.size());
    for (const Value value : values) weights.push_back(as_weight(centre_[value]));
    return weights;
  };
  nodes_[node].tangent = what.product->tangent(weights_of(what.left), weights_of(what.right));
  nodes_[node].second_order.assign(what.layout.size(), infinity);
}

void TensorBounds::bound_product(std::size_t node) {
  const tensor::TensorNode& what = graph()[node];
  const std::size_t depth = what.product->depth;
  std::array<std::vector<FactorSize>, 2> sizes;
  std::vector<Interval> hulls(what.product->columns, {infinity, -infinity});
  for (std::size_t side = 0; side < 2; ++side) {
    for (std::size_t i = 0; i < graph()[what.operands[side]].layout.size(); ++i) {
      const tensor::Operand x = operand(node, side, i);
      const Interval doubt = x.centre - Interval::point(as_weight(x.centre));
      const auto size_of = [](Interval range) {
        return range == Interval{} ? 0 : std::max(range.magnitude(), tensor::least_magnitude);
      };
      sizes[side].push_back({size_of(x.change), size_of(doubt)});
      if (side == 1) hulls[i / depth] = hull(hulls[i / depth], x.range());
    }
  }

  OfNode& own = nodes_[node];
  own.remainders.resize(own.changes.size());
  const double growth = 1 + rounding_share(2 * depth + 2);
  for (std::size_t i = 0; i < own.changes.size(); ++i) {
    const std::size_t column = i % what.product->columns;
    if (column == 0) context_.check();
    const FactorSize* a = &sizes[0][i / what.product->columns * depth];
    const FactorSize* b = &sizes[1][column * depth];
    double second_order = 0;
    double doubts = 0;
    for (std::size_t k = 0; k < depth; ++k) {
      second_order += a[k].change * b[k].change;
      doubts += a[k].change * b[k].doubt + a[k].doubt * b[k].change;
    }
    // An unbounded factor beside a fixed one makes a NaN, which neither minimum takes.
    own.second_order[i] = std::min(own.second_order[i], second_order * growth);
    own.remainders[i] = std::min(infinity, (own.second_order[i] + doubts) * growth);
    has_remainders_ |= own.remainders[i] > 0;
    if (what.product->is_mean)
      own.changes[i] = intersect(own.changes[i], hulls[column] - centre_[what.names[i]]);
  }
  bound_linear(node);
}

}  // namespace provenn
