#include "rounded_pass.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace provenn::checker {
namespace {

// A little more than the relative error of one rounding to nearest. The excess covers second-order
// terms, and the rounding of the error bounds themselves.
constexpr double roundoff = 1.001 * 0x1p-53;
// No range passes 1e101, so all underflows together change a sum by less than this.
constexpr double underflow = 1e-190;
constexpr double none = std::numeric_limits<double>::quiet_NaN();

double below(long double number) {
  const double next = std::nextafter(static_cast<double>(number), -infinity);
  return std::isfinite(number) && std::isfinite(next) ? next : -infinity;
}

// The least of slope · x.
double least_product(double slope, Interval range) {
  return slope == 0 ? 0 : slope * (slope > 0 ? range.lower : range.upper);
}

}  // namespace

void LowerSum::add(double term) {
  sum_ += term;
  size_ += std::abs(term);
  ++terms_;
}

double LowerSum::value() const {
  const long double share =
      3 * roundoff + (terms_ + 4) * std::numeric_limits<long double>::epsilon();
  const long double lost = terms_ * std::numeric_limits<double>::denorm_min();
  return below(sum_ - (share * size_ + 1.001L * error_ + lost));
}

RoundedPass::RoundedPass(const Circuit& circuit)
    : circuit_(circuit),
      uses_(circuit.graph.value_count(), 1),
      coefficients_(circuit.graph.value_count()),
      reached_(circuit.graph.nodes().size()),
      given_(circuit.neurons.size(), none) {
  for (const Node& node : circuit.graph.nodes()) {
    for (const Value left : node.left)
      uses_[left] += node.operation == Operation::linear ? node.size : 1;
    for (const Value right : node.right) ++uses_[right];
  }
}

void RoundedPass::weigh(Value value, Ranges& ranges) const {
  ranges.weight[value] = (uses_[value] + 3) * roundoff * ranges.of[value].magnitude() + underflow;
  const Node& node = circuit_.node_of(value);
  if (node.operation != Operation::linear) return;
  const double* row = &node.coefficients->nearest()[(value - node.first) * node.left.size()];
  double sum = underflow;
  for (std::size_t k = 0; k < node.left.size(); ++k)
    sum += std::abs(row[k]) * ranges.weight[node.left[k]];
  ranges.row_weight[value] = sum;
}

void RoundedPass::add(Value value, double coefficient) {
  if (coefficient == 0) return;
  coefficients_[value] += coefficient;
  reached_[circuit_.node_index[value]] = 1;
}

void RoundedPass::run(std::span<const std::pair<Value, Interval>> objective, Interval constant,
                      const Ranges& ranges, std::span<const NeuronBounds> neurons, Slopes slopes,
                      const Multipliers& given) {
  neurons_ = neurons;
  rule_ = slopes;
  offset_ = {};
  offset_.add(constant.lower);
  offset_.subtract_error(underflow);
  for (const auto& [value, factor] : objective) {
    add(value, factor.middle());
    offset_.subtract_error(std::abs(factor.middle()) * ranges.weight[value] +
                           factor.radius() * ranges.of[value].magnitude());
  }
  for (const auto& [neuron, mu] : given) {
    given_[neuron] = mu;
    reached_[circuit_.node_index[circuit_.neurons[neuron]]] = 1;
  }

  const std::vector<Node>& nodes = circuit_.graph.nodes();
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const Node& node = nodes[index];
    if (std::exchange(reached_[index], 0) == 0 || node.operation == Operation::input) continue;
    if (node.operation == Operation::linear && !circuit_.is_constant[node.first]) {
      pass_linear(node, ranges);
      continue;
    }
    for (Value i = 0; i < node.size; ++i) {
      const double coefficient = std::exchange(coefficients_[node.first + i], 0);
      if (node.operation >= Operation::maximum) {
        pass_neuron(node, i, coefficient, ranges);
      } else if (coefficient != 0) {
        pass_element(node, i, coefficient, ranges);
      }
    }
  }

  slopes_.clear();
  for (const Value input : circuit_.graph.inputs())
    slopes_.push_back(std::exchange(coefficients_[input], 0));
  for (const auto& [neuron, mu] : given) given_[neuron] = none;
}

void RoundedPass::pass_linear(const Node& node, const Ranges& ranges) {
  const std::size_t width = node.left.size();
  row_.assign(width, 0);
  double error = 0;
  for (Value i = 0; i < node.size; ++i) {
    const double coefficient = std::exchange(coefficients_[node.first + i], 0);
    if (coefficient == 0) continue;
    const double* weights = &node.coefficients->nearest()[i * width];
    for (std::size_t k = 0; k < width; ++k) row_[k] += coefficient * weights[k];
    error += std::abs(coefficient) * ranges.row_weight[node.first + i];
  }
  offset_.subtract_error(error);
  for (std::size_t k = 0; k < width; ++k) add(node.left[k], row_[k]);
}

void RoundedPass::pass_element(const Node& node, Value i, double coefficient,
                               const Ranges& ranges) {
  if (circuit_.is_constant[node.first + i]) {
    offset_.add(least_product(coefficient, ranges.of[node.first + i]));
  } else if (node.operation == Operation::add || node.operation == Operation::subtract) {
    add(node.left[i], coefficient);
    add(node.right[i], node.operation == Operation::add ? coefficient : -coefficient);
    offset_.subtract_error(std::abs(coefficient) *
                           (ranges.weight[node.left[i]] + ranges.weight[node.right[i]]));
  } else {
    const auto [varying, fixed] = circuit_.factors(node, i);
    const Interval factor = node.operation == Operation::multiply
                                ? ranges.of[fixed]
                                : Interval::point(1) / ranges.of[fixed];
    const double middle = factor.finite() ? factor.middle() : 0;
    add(varying, coefficient * middle);
    offset_.subtract_error(std::abs(coefficient) *
                           (std::abs(middle) * ranges.weight[varying] +
                            factor.radius() * ranges.of[varying].magnitude() + underflow));
  }
}

void RoundedPass::pass_neuron(const Node& node, Value i, double coefficient, const Ranges& ranges) {
  const std::uint32_t neuron = circuit_.neuron_index[node.first + i];
  double mu = given_[neuron];
  if (coefficient == 0 && std::isnan(mu)) return;
  const bool maximum = node.operation == Operation::maximum;
  const double lambda = maximum ? coefficient : -coefficient;
  const auto& [known, stated] = neurons_[neuron];
  if (std::isnan(mu)) {
    if (stated.upper <= 0 || (stated.lower < 0 && rule_ == Slopes::flat)) {
      mu = 0;
    } else if (stated.lower >= 0) {
      mu = lambda;
    } else if (lambda > 0) {
      mu = stated.upper > -1.5 * stated.lower ? lambda : 0;
    } else {
      mu = lambda * (stated.upper / stated.width());
    }
  }
  const double to_left = maximum ? mu : coefficient + mu;
  const double to_right = maximum ? coefficient - mu : -mu;
  add(node.left[i], to_left);
  add(node.right[i], to_right);
  offset_.subtract_error(std::abs(to_left) * ranges.weight[node.left[i]] +
                         std::abs(to_right) * ranges.weight[node.right[i]]);

  const double off = least_product(-mu, {known.lower, std::min(known.upper, 0.0)});
  const double on = least_product(lambda - mu, {std::max(known.lower, 0.0), known.upper});
  if (std::isnan(on + off)) offset_.subtract_error(infinity);
  offset_.add(known.upper <= 0 ? off : known.lower >= 0 ? on : std::min(off, on));
}

double RoundedPass::least(std::span<const Interval> box) const {
  LowerSum sum = offset_;
  for (std::size_t j = 0; j < box.size(); ++j) sum.add(least_product(slopes_[j], box[j]));
  return sum.value();
}

// The objective is least at a corner, and no input can be so far from it as to use up all the room.
void RoundedPass::clip(std::span<Interval> box) const {
  const double room = -least(box);
  for (std::size_t j = 0; j < box.size() && std::isfinite(room); ++j) {
    if (slopes_[j] == 0) continue;
    const double reach = std::nextafter(room / std::abs(slopes_[j]), infinity);
    Interval& range = box[j];
    if (slopes_[j] > 0)
      range.upper = std::min(range.upper, std::nextafter(range.lower + reach, infinity));
    if (slopes_[j] < 0)
      range.lower = std::max(range.lower, std::nextafter(range.upper - reach, -infinity));
  }
}

}  // namespace provenn::checker
