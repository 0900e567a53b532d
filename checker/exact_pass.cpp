#include "exact_pass.hpp"

#include <algorithm>

#include "model/evaluate.hpp"

namespace provenn::checker {
namespace {

// The least of slope · x; nothing if there is none.
std::optional<Rational> least_multiple(const Rational& slope, const ExactRange& range) {
  if (slope == 0) return 0;
  const auto& end = slope > 0 ? range.lower : range.upper;
  return end ? std::optional<Rational>(slope * end->value) : std::nullopt;
}

}  // namespace

const Rational* ExactPass::constant(Value value) {
  if (!circuit_.is_constant[value]) return nullptr;
  if (constants_.empty()) {
    constants_ =
        evaluate(circuit_.graph, std::vector<Rational>(circuit_.graph.inputs().size()), context_);
  }
  return constants_[value] ? &*constants_[value] : nullptr;
}

// The number that a value is at every counterexample of the branch, if that is plain.
const Rational* ExactPass::fixed(Value value, const Knowledge& knowledge) {
  while (fixed_.size() <= value) fixed_.push_back(compute_fixed(fixed_.size(), knowledge));
  const std::optional<Rational>& number = fixed_[value];
  return number ? &*number : nullptr;
}

// It is plain for an input that is a point, and for what is computed from such numbers alone. A
// stable neuron equals one operand, whatever the other is.
std::optional<Rational> ExactPass::compute_fixed(Value value, const Knowledge& knowledge) const {
  context_.check();
  const Node& node = circuit_.node_of(value);
  const std::size_t i = value - node.first;
  if (node.operation == Operation::input) {
    const ExactRange& range = inputs_[circuit_.input_index(value)];
    return range.lower && range.is_point() ? std::optional(range.lower->value) : std::nullopt;
  }
  if (node.operation == Operation::constant) return node.coefficients->exact(i);
  if (node.operation == Operation::function) return std::nullopt;
  if (node.operation == Operation::linear) {
    Rational sum;
    for (std::size_t k = 0; k < node.left.size(); ++k) {
      const Rational weight = node.coefficients->exact(i * node.left.size() + k);
      if (weight == 0) continue;
      const std::optional<Rational>& operand = fixed_[node.left[k]];
      if (!operand) return std::nullopt;
      sum += weight * *operand;
    }
    return sum;
  }
  const std::optional<Rational>& left = fixed_[node.left[i]];
  const std::optional<Rational>& right = fixed_[node.right[i]];
  if (is_extremum(node.operation)) {
    const Interval argument = knowledge.neurons[circuit_.neuron_index[value]].known;
    const bool right_wins = (argument.upper <= 0) == (node.operation == Operation::maximum);
    if (!argument.straddles_zero()) return right_wins ? right : left;
  }
  if (!left || !right || (node.operation == Operation::divide && *right == 0)) return std::nullopt;
  return apply_exactly(node.operation, *left, *right);
}

bool ExactPass::contradicts(std::span<const std::pair<const Atom*, Rational>> atoms,
                            const std::map<std::uint32_t, Rational>& given,
                            const Knowledge& knowledge) {
  inputs_ = *knowledge.limits;
  for (std::size_t j = 0; j < inputs_.size(); ++j)
    inputs_[j].intersect(ExactRange::of(knowledge.box[j]));
  if (std::ranges::any_of(inputs_, &ExactRange::empty)) return true;

  context_.check_room(circuit_.graph.value_count() * 2 * sizeof(Rational));
  coefficients_.assign(circuit_.graph.value_count(), 0);
  fixed_.clear();
  least_ = 0;
  bounded_ = true;
  bool strict = false;  // The sum must be below zero, or cannot come down to `least_`.
  for (const auto& [atom, multiplier] : atoms) {
    for (const auto& [value, factor] : atom->terms) {
      context_.check();
      coefficients_[value] += multiplier * factor;
    }
    least_ += multiplier * atom->constant;
    strict |= atom->strict;
  }

  for (Value value = coefficients_.size(); value-- > 0;) {
    const Node& node = circuit_.node_of(value);
    if (const std::uint32_t neuron = circuit_.neuron_index[value]; neuron != Circuit::no_neuron) {
      const auto mu = given.find(neuron);
      pass_neuron(node, value - node.first, knowledge.neurons[neuron],
                  mu == given.end() ? nullptr : &mu->second);
    } else if (coefficients_[value] != 0 && node.operation != Operation::input) {
      context_.check();
      pass(node, value - node.first, coefficients_[value], knowledge);
    }
  }

  for (std::size_t j = 0; j < inputs_.size(); ++j) {
    context_.check();
    const Rational& slope = coefficients_[circuit_.graph.inputs()[j]];
    const auto least = least_multiple(slope, inputs_[j]);
    if (!least) return false;
    least_ += *least;
    if (slope != 0) strict |= (slope > 0 ? inputs_[j].lower : inputs_[j].upper)->strict;
  }
  return bounded_ && (least_ > 0 || (least_ == 0 && strict));
}

void ExactPass::pass(const Node& node, Value i, const Rational& coefficient,
                     const Knowledge& knowledge) {
  const bool product = node.operation == Operation::multiply;
  if (node.operation == Operation::constant) {
    least_ += coefficient * node.coefficients->exact(i);
  } else if (node.operation == Operation::linear) {
    for (std::size_t k = 0; k < node.left.size(); ++k) {
      context_.check();
      coefficients_[node.left[k]] +=
          coefficient * node.coefficients->exact(i * node.left.size() + k);
    }
  } else if (node.operation == Operation::add || node.operation == Operation::subtract) {
    coefficients_[node.left[i]] += coefficient;
    coefficients_[node.right[i]] += node.operation == Operation::add ? coefficient : -coefficient;
  } else if (product && constant(node.left[i]) != nullptr) {
    coefficients_[node.right[i]] += coefficient * *constant(node.left[i]);
  } else if (const Rational* factor = node.right.empty() ? nullptr : constant(node.right[i]);
             factor != nullptr && (product || *factor != 0)) {
    coefficients_[node.left[i]] += apply_exactly(node.operation, coefficient, *factor);
  } else if (const Rational* left = product ? fixed(node.left[i], knowledge) : nullptr) {
    // The other factor is an irrational constant, such as a normalisation's root.
    coefficients_[node.right[i]] += coefficient * *left;
  } else if (const Rational* right = product ? fixed(node.right[i], knowledge) : nullptr) {
    coefficients_[node.left[i]] += coefficient * *right;
  } else {  // An irrational constant is on the way, so only the value's enclosure is known.
    const Interval range =
        knowledge.ranges ? knowledge.ranges->of[node.first + i] : Interval::whole();
    const auto least = least_multiple(coefficient, ExactRange::of(range));
    bounded_ &= least.has_value();
    least_ += least.value_or(0);
  }
}

void ExactPass::pass_neuron(const Node& node, Value i, const NeuronBounds& bounds,
                            const Rational* given) {
  const Rational& coefficient = coefficients_[node.first + i];
  if (coefficient == 0 && given == nullptr) return;
  context_.check();
  const bool maximum = node.operation == Operation::maximum;
  const Rational lambda = maximum ? coefficient : -coefficient;
  const auto& [known, stated] = bounds;
  const Rational mu = given != nullptr                        ? *given
                      : stated.lower >= 0 && stated.upper > 0 ? lambda
                                                              : 0;
  coefficients_[maximum ? node.right[i] : node.left[i]] += coefficient;
  coefficients_[node.left[i]] += mu;
  coefficients_[node.right[i]] -= mu;

  const auto off = least_multiple(-mu, ExactRange::of({known.lower, std::min(known.upper, 0.0)}));
  const auto on =
      least_multiple(lambda - mu, ExactRange::of({std::max(known.lower, 0.0), known.upper}));
  // An empty optional is less than any number.
  const auto least = known.upper <= 0 ? off : known.lower >= 0 ? on : std::min(off, on);
  bounded_ &= least.has_value();
  least_ += least.value_or(0);
}

}  // namespace provenn::checker
