#include <algorithm>
#include <array>
#include <cmath>

#include "bounds/tensor/methods.hpp"

namespace provenn {
namespace {

// An operator's bound on a norm is a few roundings away from a true one.
double rounded_up(double norm) {
  return std::isnan(norm) ? infinity : norm * (1 + 1e-6) + tensor::least_magnitude;
}

double norm_of_box(std::span<const Interval> changes) {
  double squares = 0;
  for (const Interval change : changes) squares += change.magnitude() * change.magnitude();
  return rounded_up(std::sqrt(squares + 1e-290));
}

double nonlinear_norm(const TensorBounds& bounds, std::size_t node, std::span<const double> norms) {
  const tensor::TensorNode& what = bounds.graph()[node];
  std::array ranges{bounds.operand(node, 0, 0).range(), bounds.operand(node, 1, 0).range()};
  for (std::size_t side = 0; side < what.operands.size(); ++side) {
    for (std::size_t i = 0; i < what.layout.size(); ++i) {
      tensor::Operand x = bounds.operand(node, side, i);
      x.change = intersect(x.change, {-norms[side], norms[side]});
      ranges[side] = i == 0 ? x.range() : hull(ranges[side], x.range());
    }
  }
  return what.nonlinear->norm({norms.front(), norms.back()}, ranges);
}

}  // namespace

std::vector<double> change_norms(const TensorBounds& bounds, bool rigorous) {
  std::vector<double> norms{
      std::min(norm_of_box(bounds[0].changes), rounded_up(bounds.ball_radius()))};
  for (std::size_t node = 1; node <= bounds.graph().last(); ++node) {
    bounds.context().check();
    const tensor::TensorNode& what = bounds.graph()[node];
    std::vector<double> operands;
    operands.reserve(what.operands.size());
    for (const std::uint32_t operand : what.operands) operands.push_back(norms[operand]);
    double norm = infinity;
    if (what.linear) norm = what.linear->norm(operands, rigorous, bounds.context());
    if (what.nonlinear) norm = nonlinear_norm(bounds, node, operands);
    norms.push_back(std::min(rounded_up(norm), norm_of_box(bounds[node].changes)));
  }
  return norms;
}

void tighten_by_norms(TensorBounds& bounds) {
  const std::vector<double> norms = change_norms(bounds, true);
  for (std::size_t node = 1; node < norms.size(); ++node) {
    for (Interval& change : bounds[node].changes)
      change = intersect(change, {-norms[node], norms[node]});
  }
  bounds.propagate({});
}

}  // namespace provenn
