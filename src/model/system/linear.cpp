#include "model/system/linear.hpp"

#include <algorithm>
#include <memory>
#include <utility>

namespace provenn::systems {

Linear plus(Linear sum, const Rational& factor, const Linear& more) {
  if (factor == 0) return sum;
  sum.constant += factor * more.constant;
  for (const auto& [value, coefficient] : more.terms) {
    const auto place = std::ranges::lower_bound(sum.terms, value, {}, &Term::value);
    if (place == sum.terms.end() || place->value != value) {
      sum.terms.insert(place, {value, factor * coefficient});
    } else {
      place->coefficient += factor * coefficient;
      if (place->coefficient == 0) sum.terms.erase(place);
    }
  }
  return sum;
}

Linear minus(Linear left, const Linear& right) { return plus(std::move(left), -1, right); }

Value materialise(const Linear& sum, Graph& graph, std::optional<Value>& one) {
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

}  // namespace provenn::systems
