#include "bounds/float32_noise.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "model/float32.hpp"
#include "model/linearity.hpp"

namespace provenn {
namespace {

/// The relative error of rounding to the nearest float32.
constexpr double float32_roundoff = 0x1p-24;

/// Covers the rounding of the few million doubles that make one bound, and a runtime that rounds to
/// a wider type on the way to float32.
constexpr double bound_margin = 1 + 0x1p-20;

/// A runtime may apply BatchNormalization's root, its reciprocal and the scale one by one. The
/// reader has made sure that neither part of the factor passes 2^30.
constexpr double roundings_in_computed_factor = 4;
constexpr double reach_of_computed_factor = 0x1p60;

enum class Arithmetic : std::uint8_t { none, matrix, sum, scaling };

// A maximum or a minimum does not round. Where it flushes an operand, its result moves towards zero
// by less than the least normal number, and whatever reads that result allows for as much. The only
// function is the root of a constant, which is paid for where it is a factor.
Arithmetic arithmetic_of(Operation operation) {
  switch (operation) {
    case Operation::input:
    case Operation::constant:
    case Operation::function:
    case Operation::maximum:
    case Operation::minimum:
      return Arithmetic::none;
    case Operation::linear:
      return Arithmetic::matrix;
    case Operation::add:
    case Operation::subtract:
      return Arithmetic::sum;
    case Operation::multiply:
    case Operation::divide:
      return Arithmetic::scaling;
    case Operation::matrix_product:
    case Operation::log_add:
      break;  // Float32 inference of these is refused.
  }
  throw std::logic_error("a node has no known operation");
}

/// Encloses a constant, and what it becomes when it is stored as a float32.
Interval as_stored(const Coefficients& constants, std::size_t index) {
  constexpr float far = std::numeric_limits<float>::infinity();
  const double nearest = constants.nearest()[index];
  if (constants.all_doubles() && is_plain_float32(nearest)) return Interval::point(nearest);
  if (std::abs(nearest) > std::numeric_limits<float>::max()) return Interval::whole();
  const Rational exact = constants.exact(index);
  const auto stored = static_cast<float>(nearest);
  return {exact < stored ? std::nextafter(stored, -far) : stored,
          exact > stored ? std::nextafter(stored, far) : stored};
}

}  // namespace

void Float32Noise::Terms::add(Interval term) {
  rising += std::max(term.upper, 0.0);
  falling += std::max(-term.lower, 0.0);
  size += term.magnitude();
}

Float32Noise::Float32Noise(const Graph& graph, Value rounded, std::span<const Atom> atoms)
    : rounded_(rounded),
      constant_(find_constants(graph)),
      stored_(graph.value_count()),
      roles_(graph.value_count(), Role::kept),
      absorbed_(rounded) {
  std::vector<bool> used(graph.value_count());
  std::vector<bool> is_sum(graph.value_count());
  const auto use = [&](Value value, Role role) {
    roles_[value] = !used[value] && is_sum[value] ? role : Role::kept;
    used[value] = true;
  };
  for (const Node& node : graph.nodes()) {
    for (Value i = 0; i < node.size; ++i) {
      stored_[node.first + i] = node.operation == Operation::constant;
      is_sum[node.first + i] = arithmetic_of(node.operation) != Arithmetic::none;
    }
    if (node.right.empty() || node.first >= rounded) {
      for (const Value operand : node.left) use(operand, Role::kept);
      for (const Value operand : node.right) use(operand, Role::kept);
      continue;
    }
    for (Value i = 0; i < node.size; ++i) {
      std::pair roles{Role::kept, Role::kept};
      if (arithmetic_of(node.operation) == Arithmetic::sum) {
        roles = {Role::absorbed, Role::absorbed};
      } else if (arithmetic_of(node.operation) == Arithmetic::scaling) {
        (scales_right(node, i) ? roles.second : roles.first) = Role::absorbed;
      } else if (node.operation == Operation::maximum && stored_[node.right[i]]) {
        roles.first = Role::rectified;
      }
      use(node.left[i], roles.first);
      use(node.right[i], roles.second);
    }
  }
  for (const Atom& atom : atoms) {
    for (const Term& term : atom.terms) use(term.value, Role::kept);
  }
}

bool Float32Noise::scales_right(const Node& node, Value i) const {
  return node.operation == Operation::multiply && !constant_[node.right[i]];
}

bool Float32Noise::widen(const Node& node, std::span<Form> forms) {
  const Arithmetic arithmetic = arithmetic_of(node.operation);
  const bool is_constant = node.operation == Operation::constant;
  if (node.first >= rounded_ || (arithmetic == Arithmetic::none && !is_constant)) return true;
  for (Value i = 0; i < node.size; ++i) {
    const Value value = node.first + i;
    if (is_constant) {
      forms[value] = FormAlgebra::constant(as_stored(*node.coefficients, i));
      continue;
    }
    const Terms terms = arithmetic == Arithmetic::matrix ? weighted_terms(node, i, forms)
                        : arithmetic == Arithmetic::sum  ? summed_terms(node, i, forms)
                                                         : scaled_terms(node, i, forms);
    if (roles_[value] == Role::absorbed) {
      absorbed_[value] = terms;
    } else if (!charge(terms, forms[value])) {
      return false;
    }
  }
  return true;
}

Float32Noise::Terms Float32Noise::terms_of(Value value, std::span<const Form> forms) const {
  if (roles_[value] == Role::absorbed) return absorbed_[value];
  const Form& form = forms[value];
  Terms terms{.reach = std::max(form.range.magnitude(), 1.0), .count = form.is_zero() ? 0.0 : 1.0};
  terms.add(form.range);
  return terms;
}

// Adding the exact zero of a dead neuron does not round, so the noise shrinks with the box.
Float32Noise::Terms Float32Noise::weighted_terms(const Node& node, Value i,
                                                 std::span<const Form> forms) {
  const Coefficients& weights = *node.coefficients;
  Terms terms{.roundings = 1};
  for (std::size_t k = 0; k < node.left.size(); ++k) {
    const std::size_t index = i * node.left.size() + k;
    const double weight = weights.nearest()[index];
    const Interval operand = forms[node.left[k]].range;
    terms.reach += std::max(std::abs(weight), 1.0) * std::max(operand.magnitude(), 1.0);
    if (operand == Interval{} || (weight == 0 && weights.enclosure(index) == Interval{})) continue;
    ++terms.count;
    if (!is_plain_float32(weight)) terms.roundings = 2;
    const auto [lower, upper] = std::minmax({weight * operand.lower, weight * operand.upper});
    terms.add({lower, upper});
  }
  return terms;
}

Float32Noise::Terms Float32Noise::summed_terms(const Node& node, Value i,
                                               std::span<const Form> forms) const {
  const Terms left = terms_of(node.left[i], forms);
  Terms right = terms_of(node.right[i], forms);
  if (node.operation == Operation::subtract) std::swap(right.rising, right.falling);
  return {.rising = left.rising + right.rising,
          .falling = left.falling + right.falling,
          .size = left.size + right.size,
          .reach = left.reach + right.reach,
          .count = left.count + right.count,
          .roundings = std::max(left.roundings, right.roundings)};
}

// A quotient may be computed as the product with a reciprocal, which is one more rounding.
Float32Noise::Terms Float32Noise::scaled_terms(const Node& node, Value i,
                                               std::span<const Form> forms) const {
  const bool turned = scales_right(node, i);
  const Value constant = turned ? node.left[i] : node.right[i];
  Terms terms = terms_of(turned ? node.right[i] : node.left[i], forms);
  Interval factor = forms[constant].range;
  ++terms.roundings;
  if (node.operation == Operation::divide) {
    const bool may_vanish = std::max(factor.lower, -factor.upper) < least_normal_float32;
    if (may_vanish) return {.reach = infinity};
    factor = Interval::point(1) / factor;
    ++terms.roundings;
  }
  terms.reach *= std::max(factor.magnitude(), 1.0);
  if (!stored_[constant]) {
    terms.roundings += roundings_in_computed_factor;
    terms.reach *= reach_of_computed_factor;
  }
  const double up = std::max(factor.upper, 0.0);
  const double down = std::max(-factor.lower, 0.0);
  const double rising = std::max(up * terms.rising, down * terms.falling);
  terms.falling = std::max(up * terms.falling, down * terms.rising);
  terms.rising = rising;
  terms.size *= factor.magnitude();
  return terms;
}

// Measure each intermediate result in the units of the final one. However the n terms are bracketed
// there are n - 1 additions, and no partial sum passes the greater of `rising` and `falling`. Each
// is off by at most the roundoff u times that. The other roundings cost a term u of its size each,
// whether they meet it alone or in a partial sum, and fusing only leaves some out. An error is
// itself rounded in at most all later operations, hence the divisor (Higham, Accuracy and Stability
// of Numerical Algorithms, chapters 3 and 4). Flushing an operand or a result loses less than the
// least normal number, times the term's other factors.
bool Float32Noise::charge(const Terms& terms, Form& form) {
  const double growth = (terms.count + terms.roundings) * float32_roundoff;
  const bool is_bounded = terms.reach <= 0x1p126 && growth <= 0.25;
  if (!is_bounded) return false;
  if (terms.count == 0) return true;
  const double rounding =
      (terms.count - 1) * std::max(terms.rising, terms.falling) + terms.roundings * terms.size;
  const double flushing = 4 * (terms.roundings + 1) * least_normal_float32 * terms.reach;
  const double error = (float32_roundoff * rounding + flushing) / (1 - growth) * bound_margin;

  // Exact ends are kept where they can be, so that a final ReLU or Clip is seen to meet its limits.
  const Interval exact = form.range;
  form.error = (form.error + error) * (1 + rounding_share(1));
  form.range = exact + Interval{-error, error};
  if (terms.count == 1 && terms.roundings == 0) {
    form.range = {exact.lower < least_normal_float32 ? std::min(exact.lower, 0.0) : exact.lower,
                  exact.upper > -least_normal_float32 ? std::max(exact.upper, 0.0) : exact.upper};
  }
  if (terms.falling == 0) form.range.lower = std::max(form.range.lower, 0.0);
  if (terms.rising == 0) form.range.upper = std::min(form.range.upper, 0.0);
  return true;
}

}  // namespace provenn
