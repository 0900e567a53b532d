#include "rounded_pass.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

namespace provenn::checker {
namespace {

// A little more than the relative error of one rounding to nearest. The excess covers second-order
// terms, and the rounding of the error bounds themselves.
constexpr double roundoff = 1.001 * 0x1p-53;
// No range passes 1e101, so all underflows together change a sum by less than this.
constexpr double underflow = 1e-190;
constexpr std::size_t products_between_checks = 1 << 20;
constexpr double none = std::numeric_limits<double>::quiet_NaN();

double below(long double number) {
  const double next = std::nextafter(static_cast<double>(number), -infinity);
  return std::isfinite(number) && std::isfinite(next) ? next : -infinity;
}

// The least of slope · x.
template <typename Real>
Real least_product(Real slope, Interval range) {
  return slope == 0 ? 0 : slope * (slope > 0 ? range.lower : range.upper);
}

}  // namespace

Ranges::Ranges(std::size_t values)
    : of(values), weight(values), row_weight(values), row_error(values), is_fixed(values) {}

void Ranges::set(Value value, Interval range, const Circuit& circuit) {
  of[value] = range;
  weight[value] = (circuit.uses[value] + 3) * roundoff * range.magnitude() + underflow;
  const Node& node = circuit.node_of(value);
  if (node.operation != Operation::linear) return;
  const double* row = &node.coefficients->nearest()[(value - node.first) * node.left.size()];
  double weights = underflow;
  double size = 0;
  for (std::size_t k = 0; k < node.left.size(); ++k) {
    weights += std::abs(row[k]) * weight[node.left[k]];
    size += std::abs(row[k]) * of[node.left[k]].magnitude();
  }
  row_weight[value] = weights;
  row_error[value] = node.coefficients->all_doubles() ? 0 : roundoff * size + underflow;
}

// An addition is wrong by at most one rounding of its result (Wilkinson's running error bound).
void LowerSum::add(long double term) {
  sum_ += term;
  size_ += std::abs(term);
  partial_sizes_ += std::abs(sum_);
}

// The least normal double is more than 2^50 terms can lose to underflow.
double LowerSum::value() const {
  constexpr long double epsilon = std::numeric_limits<long double>::epsilon();
  const long double rounding = (3 * roundoff + 4 * epsilon) * size_ + epsilon * partial_sizes_;
  return below(sum_ - (rounding + 1.001L * error_ + std::numeric_limits<double>::min()));
}

template <typename Real>
RoundedPass<Real>::RoundedPass(const Circuit& circuit, bool stops_at_fixed, Context& context)
    : circuit_(circuit),
      stops_at_fixed_(stops_at_fixed),
      context_(context),
      coefficients_(circuit.graph.value_count()),
      reached_(circuit.graph.nodes().size()),
      given_(circuit.neurons.size(), none) {}

template <typename Real>
void RoundedPass<Real>::give_up_rounding(Real error_in_doubles) {
  constexpr Real share =
      std::numeric_limits<Real>::epsilon() / std::numeric_limits<double>::epsilon();
  offset_.subtract_error(share * error_in_doubles);
}

template <typename Real>
bool RoundedPass<Real>::stops_at(Value value, const Ranges& ranges) const {
  return stops_at_fixed_ && ranges.is_fixed[value];
}

template <typename Real>
void RoundedPass<Real>::add(Value value, Real coefficient) {
  if (coefficient == 0) return;
  coefficients_[value] += coefficient;
  reached_[circuit_.node_index[value]] = 1;
}

template <typename Real>
void RoundedPass<Real>::run(const Objective& objective, Interval constant, const Ranges& ranges,
                            std::span<const NeuronBounds> neurons, Slopes slopes,
                            const Multipliers& given) {
  context_.check();
  neurons_ = neurons;
  rule_ = slopes;
  offset_ = {};
  offset_.add(constant.lower);
  offset_.subtract_error(underflow);
  for (const auto& [value, factor] : objective) {
    add(value, factor.middle());
    give_up_rounding(std::abs(factor.middle()) * ranges.weight[value]);
    offset_.subtract_error(factor.radius() * ranges.of[value].magnitude());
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
      const Real coefficient = std::exchange(coefficients_[node.first + i], 0);
      if (stops_at(node.first + i, ranges)) {
        offset_.add(least_product(coefficient, ranges.of[node.first + i]));
      } else if (is_extremum(node.operation)) {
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

template <typename Real>
void RoundedPass<Real>::pass_linear(const Node& node, const Ranges& ranges) {
  const std::size_t width = node.left.size();
  rows_.clear();
  Real error = 0;
  Real error_of_weights = 0;
  for (Value i = 0; i < node.size; ++i) {
    const Real coefficient = std::exchange(coefficients_[node.first + i], 0);
    if (coefficient == 0) continue;
    if (stops_at(node.first + i, ranges)) {
      offset_.add(least_product(coefficient, ranges.of[node.first + i]));
      continue;
    }
    rows_.emplace_back(coefficient, &node.coefficients->nearest()[i * width]);
    error += std::abs(coefficient) * ranges.row_weight[node.first + i];
    error_of_weights += std::abs(coefficient) * ranges.row_error[node.first + i];
  }
  products_ += rows_.size() * width;
  if (products_ > products_between_checks) {
    products_ = 0;
    context_.check();
  }
  give_up_rounding(error);
  // In doubles, the rounding of a weight is one of the three that `weight` allows for.
  if constexpr (!std::is_same_v<Real, double>) offset_.subtract_error(error_of_weights);
  sum_rows(width);
  for (std::size_t k = 0; k < width; ++k) add(node.left[k], row_[k]);
}

// Four rows go together, which saves loads and stores. In any order of summing, a term passes
// through no more additions than there are rows.
template <typename Real>
void RoundedPass<Real>::sum_rows(std::size_t width) {
  row_.assign(width, 0);
  std::span rest(rows_);
  for (; rest.size() >= 4; rest = rest.subspan(4)) {
    const auto [a, row_a] = rest[0];
    const auto [b, row_b] = rest[1];
    const auto [c, row_c] = rest[2];
    const auto [d, row_d] = rest[3];
    for (std::size_t k = 0; k < width; ++k)
      row_[k] += (a * row_a[k] + b * row_b[k]) + (c * row_c[k] + d * row_d[k]);
  }
  for (const auto& [coefficient, weights] : rest) {
    for (std::size_t k = 0; k < width; ++k) row_[k] += coefficient * weights[k];
  }
}

template <typename Real>
void RoundedPass<Real>::pass_element(const Node& node, Value i, Real coefficient,
                                     const Ranges& ranges) {
  if (circuit_.is_constant[node.first + i]) {
    offset_.add(least_product(coefficient, ranges.of[node.first + i]));
  } else if (node.operation == Operation::add || node.operation == Operation::subtract) {
    add(node.left[i], coefficient);
    add(node.right[i], node.operation == Operation::add ? coefficient : -coefficient);
    give_up_rounding(std::abs(coefficient) *
                     (ranges.weight[node.left[i]] + ranges.weight[node.right[i]]));
  } else {
    const auto [varying, fixed] = circuit_.factors(node, i);
    const Interval factor = node.operation == Operation::multiply
                                ? ranges.of[fixed]
                                : Interval::point(1) / ranges.of[fixed];
    const double middle = factor.finite() ? factor.middle() : 0;
    add(varying, coefficient * middle);
    give_up_rounding(std::abs(coefficient) * (std::abs(middle) * ranges.weight[varying]));
    offset_.subtract_error(std::abs(coefficient) *
                           (factor.radius() * ranges.of[varying].magnitude() + underflow));
  }
}

template <typename Real>
void RoundedPass<Real>::pass_neuron(const Node& node, Value i, Real coefficient,
                                    const Ranges& ranges) {
  const std::uint32_t neuron = circuit_.neuron_index[node.first + i];
  Real mu = given_[neuron];
  if (coefficient == 0 && std::isnan(mu)) return;
  const bool maximum = node.operation == Operation::maximum;
  const Real lambda = maximum ? coefficient : -coefficient;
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
  const Real to_left = maximum ? mu : coefficient + mu;
  const Real to_right = maximum ? coefficient - mu : -mu;
  add(node.left[i], to_left);
  add(node.right[i], to_right);
  give_up_rounding(std::abs(to_left) * ranges.weight[node.left[i]] +
                   std::abs(to_right) * ranges.weight[node.right[i]]);

  const Real off = least_product(-mu, {known.lower, std::min(known.upper, 0.0)});
  const Real on = least_product(lambda - mu, {std::max(known.lower, 0.0), known.upper});
  if (std::isnan(on + off)) offset_.subtract_error(infinity);
  offset_.add(known.upper <= 0 ? off : known.lower >= 0 ? on : std::min(off, on));
}

template <typename Real>
double RoundedPass<Real>::least(std::span<const Interval> box) const {
  LowerSum sum = offset_;
  for (std::size_t j = 0; j < box.size(); ++j) sum.add(least_product(slopes_[j], box[j]));
  return sum.value();
}

// The objective is least at a corner, and no input can be so far from it as to use up all the room.
template <typename Real>
void RoundedPass<Real>::clip(std::span<Interval> box) const {
  const double room = -least(box);
  for (std::size_t j = 0; j < box.size() && std::isfinite(room); ++j) {
    if (slopes_[j] == 0) continue;
    const double reach = std::nextafter(static_cast<double>(room / std::abs(slopes_[j])), infinity);
    Interval& range = box[j];
    if (slopes_[j] > 0)
      range.upper = std::min(range.upper, std::nextafter(range.lower + reach, infinity));
    if (slopes_[j] < 0)
      range.lower = std::max(range.lower, std::nextafter(range.upper - reach, -infinity));
  }
}

template class RoundedPass<double>;
template class RoundedPass<long double>;

}  // namespace provenn::checker
