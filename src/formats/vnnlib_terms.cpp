#include "formats/vnnlib_terms.hpp"

#include <algorithm>
#include <cmath>

#include "model/derivative.hpp"
#include "model/staircases.hpp"

namespace provenn {

LinearSum TermNodes::absolute(LinearSum argument, std::size_t line) {
  absolutes_.push_back(with_nodes(std::move(argument), line));
  return LinearSum::of(first_absolute + absolutes_.size() - 1);
}

LinearSum TermNodes::with_nodes(LinearSum sum, std::size_t line) {
  for (Term& term : sum.terms) {
    if (!is_absolute(term)) continue;
    const LinearSum argument = absolutes_[term.value - first_absolute];
    const Value positive = as_value(argument, line);
    const Value negative = as_value(plus({}, -1, argument), line);
    term.value = extended().add_binary(Operation::maximum, {positive}, {negative}).front();
  }
  merge_terms(sum.terms);
  return sum;
}

// One pass gives the derivatives by all inputs. But a value may jump with some and not others.
Value TermNodes::partial(Value value, Value input) {
  if (!partials_.contains({value, input})) {
    const Values inputs = has_staircase(*graph_) ? Values{input} : graph_->inputs();
    const Values gradient = add_gradient(extended(), value, inputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) partials_[{value, inputs[i]}] = gradient[i];
  }
  return partials_.at({value, input});
}

void TermNodes::multiply(LinearSum& product, LinearSum factor, std::size_t line) {
  if (product.is_constant()) std::swap(product, factor);
  if (factor.is_constant()) {
    product.scale(factor.constant);
    return;
  }

  const Term left = as_one_term(with_nodes(product, line), line);
  const Term right = as_one_term(with_nodes(factor, line), line);
  const auto [known, is_new] = products_.try_emplace(std::minmax(left.value, right.value));
  if (is_new) {
    known->second = extended().add_binary(Operation::multiply, {left.value}, {right.value}).front();
  }
  product = {.terms = {{known->second, left.coefficient * right.coefficient}}};
}

Term TermNodes::as_one_term(const LinearSum& sum, std::size_t line) {
  if (sum.terms.size() == 1 && sum.constant == 0) return sum.terms.front();
  return {as_value(sum, line), 1};
}

Value TermNodes::as_value(const LinearSum& sum, std::size_t line) {
  if (sum.terms.size() == 1 && sum.constant == 0 && sum.terms.front().coefficient == 1)
    return sum.terms.front().value;
  std::vector<Rational> weights{sum.constant};
  Values operands = extended().add_constants(Coefficients(std::vector{1.0}));
  for (const Term& term : sum.terms) {
    weights.push_back(term.coefficient);
    operands.push_back(term.value);
  }
  for (const Rational& weight : weights) check_size(weight, line);
  auto row = std::make_shared<const Coefficients>(std::move(weights));
  return extended().add_linear(std::move(row), std::move(operands)).front();
}

Graph& TermNodes::extended() {
  if (!extended_) extended_ = std::make_shared<Graph>(*graph_);
  return *extended_;
}

// The search works with the doubles next to each number, so there must be some.
void TermNodes::check_size(const Rational& number, std::size_t line) const {
  constexpr std::size_t surely_finite_bits = 1000;
  if (mpz_sizeinbase(number.get_num_mpz_t(), 2) < surely_finite_bits) return;
  if (std::isinf(round_up(abs(number)))) {
    document_.fail(line, "a number here is beyond 1.8e308, the largest that is supported");
  }
}

}  // namespace provenn
