#include "model/homogenise.hpp"

#include <algorithm>
#include <cassert>
#include <memory>
#include <utility>

#include "model/evaluate.hpp"
#include "model/linearity.hpp"
#include "provenn/error.hpp"

namespace provenn {

Homogenised::Homogenised(const Graph& original, std::span<const std::optional<Rational>> fixed,
                         Context& context)
    : moved_(original.value_count()) {
  assert(find_curve(original).empty() && fixed.size() == original.inputs().size());
  const Values inputs = graph.add_inputs(fixed.size() + 1);
  t = inputs.back();
  constants_ = evaluate(original, std::vector<Rational>(fixed.size()), context);
  if (!std::ranges::all_of(constants_, &std::optional<Rational>::has_value))
    throw InputError("inputs may be unbounded only if every constant of the network is rational");
  const std::vector<bool> is_constant = find_constants(original);
  for (Value value = 0; value < constants_.size(); ++value) {
    if (!is_constant[value]) constants_[value].reset();
  }
  for (std::size_t i = 0; i < fixed.size(); ++i) {
    constants_[original.inputs()[i]] = fixed[i];
    moved_[original.inputs()[i]] = inputs[i];
  }

  for (const Node& node : original.nodes()) {
    context.check();
    const auto first = is_constant.begin() + node.first;
    if (node.operation == Operation::input || std::count(first, first + node.size, false) == 0)
      continue;
    if (node.operation == Operation::multiply) {
      add_product(node);
      continue;
    }
    Values left = scaled(node.left);
    Values right = node.operation == Operation::divide ? plain(node.right) : scaled(node.right);
    std::ranges::copy(node.operation == Operation::linear
                          ? graph.add_linear(node.coefficients, std::move(left))
                          : graph.add_binary(node.operation, std::move(left), std::move(right)),
                      moved_.begin() + node.first);
  }
}

Values Homogenised::plain(const Values& constants) {
  std::vector<Rational> numbers;
  for (const Value value : constants) numbers.push_back(constants_[value].value());
  return graph.add_constants(Coefficients(std::move(numbers)));
}

// Zero stays the constant that it is, so that a ReLU is still one.
Values Homogenised::scaled(const Values& values) {
  std::vector<Rational> numbers;
  for (const Value value : values) {
    if (constants_[value].value_or(0) != 0) numbers.push_back(*constants_[value]);
  }
  const Values multiples =
      numbers.empty() ? Values()
                      : graph.add_linear(std::make_shared<Coefficients>(std::move(numbers)), {t});
  Values results;
  auto multiple = multiples.begin();
  for (const Value value : values) {
    const auto& constant = constants_[value];
    if (constant) {
      results.push_back(*constant == 0 ? graph.zero() : *multiple++);
    } else {
      results.push_back(moved_[value]);
    }
  }
  return results;
}

// One factor of each product is a constant, and only the other is scaled.
void Homogenised::add_product(const Node& node) {
  Values factors = node.left;
  Values others = node.right;
  for (std::size_t i = 0; i < node.size; ++i) {
    if (!constants_[factors[i]]) std::swap(factors[i], others[i]);
  }
  Values left = scaled(others);
  std::ranges::copy(graph.add_binary(Operation::multiply, std::move(left), plain(factors)),
                    moved_.begin() + node.first);
}

Formula Homogenised::scaled(const Formula& formula) const {
  return replace_atoms(formula, [&](const Atom& atom) {
    Atom result{{{t, atom.constant}}, 0, atom.strict};
    for (const auto& [value, coefficient] : atom.terms) {
      if (const auto& constant = constants_[value]) {
        result.terms.front().coefficient += coefficient * *constant;
      } else {
        result.terms.push_back({moved_[value], coefficient});
      }
    }
    return Formula::of(std::move(result));
  });
}

}  // namespace provenn
