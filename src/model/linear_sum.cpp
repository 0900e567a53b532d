#include "model/linear_sum.hpp"

#include <algorithm>
#include <cassert>
#include <memory>
#include <utility>

namespace provenn {
namespace {

bool is_zero(const Term& term) { return term.coefficient == 0; }

}  // namespace

void merge_terms(std::vector<Term>& terms) {
  std::ranges::sort(terms, {}, &Term::value);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    if (terms[i].value != terms[i - 1].value) continue;
    terms[i].coefficient += terms[i - 1].coefficient;
    terms[i - 1].coefficient = 0;
  }
  std::erase_if(terms, is_zero);
}

LinearSum LinearSum::of(Value value) {
  LinearSum sum;
  sum.terms.push_back({value, 1});
  return sum;
}

// New values are appended and then merged in, so a short sum joins a long one without a pass over
// it, as long as its values are known already or come last.
void LinearSum::add(const Rational& factor, const LinearSum& other) {
  assert(this != &other && std::ranges::is_sorted(other.terms, {}, &Term::value));
  if (factor == 0) return;
  if (other.constant != 0) constant += factor * other.constant;
  const auto known = std::ssize(terms);
  bool cancels = false;
  for (const auto& [value, coefficient] : other.terms) {
    const auto end = terms.begin() + known;
    const auto place = std::ranges::lower_bound(terms.begin(), end, value, {}, &Term::value);
    if (place == end || place->value != value) {
      terms.push_back({value, factor * coefficient});
    } else {
      place->coefficient += factor * coefficient;
      cancels |= is_zero(*place);
    }
  }
  if (0 < known && known < std::ssize(terms) && terms[known].value < terms[known - 1].value) {
    std::ranges::inplace_merge(terms, terms.begin() + known, {}, &Term::value);
  }
  if (cancels) std::erase_if(terms, is_zero);
}

void LinearSum::scale(const Rational& factor) {
  if (factor == 0) terms.clear();
  for (Term& term : terms) term.coefficient *= factor;
  constant *= factor;
}

LinearSum plus(LinearSum sum, const Rational& factor, const LinearSum& more) {
  sum.add(factor, more);
  return sum;
}

LinearSum minus(LinearSum left, const LinearSum& right) { return plus(std::move(left), -1, right); }

Value materialise(const LinearSum& sum, Graph& graph, std::optional<Value>& one) {
  if (sum.is_constant()) {
    if (sum.constant == 0) return graph.zero();
    return graph.add_constants(Coefficients(std::vector{sum.constant})).front();
  }
  if (sum.terms.size() == 1 && sum.terms[0].coefficient == 1 && sum.constant == 0) {
    return sum.terms[0].value;
  }
  Values operands;
  std::vector<Rational> weights;
  for (const auto& [value, coefficient] : sum.terms) {
    operands.push_back(value);
    weights.push_back(coefficient);
  }
  if (sum.constant != 0) {
    if (!one) one = materialise({{}, 1}, graph, one);
    operands.push_back(*one);
    weights.push_back(sum.constant);
  }
  return graph.add_linear(std::make_shared<Coefficients>(std::move(weights)), operands).front();
}

}  // namespace provenn
