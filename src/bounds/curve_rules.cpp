#include "bounds/curve_rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "model/log_add.hpp"

namespace provenn {

void CurveRules::visit_function(const Node& node) {
  std::ranges::move(apply_smooth(*node.function, gather(node.left), node), &forms_[node.first]);
}

void CurveRules::visit_product(const Node& node) { multiply(node, gather(node.right)); }

void CurveRules::visit_quotient(const Node& node) {
  multiply(node, apply_smooth(functions::reciprocal, gather(node.right), node));
}

std::vector<Form> CurveRules::gather(const Values& values) const {
  std::vector<Form> forms;
  forms.reserve(values.size());
  for (const Value value : values) forms.push_back(forms_[value]);
  return forms;
}

std::vector<Form> CurveRules::apply_smooth(const Function& function, std::vector<Form> forms,
                                           const Node& node) {
  std::vector<Neuron> neurons;
  neurons.reserve(forms.size());
  for (Value i = 0; i < forms.size(); ++i) neurons.push_back({forms[i], node.first + i});
  placer_.activate(&function, neurons);
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const auto& output = neurons[i].output;
    const Interval range = neurons[i].argument.range;
    forms[i] = output ? *output : FormAlgebra::constant(function.enclose(range));
  }
  return forms;
}

// A product with a factor c that is either a or b is piecewise linear. With t = (c - a) / (b -
// a), which is 0 or 1, and the other factor d in [l, l + w], c · d = a · d + (b - a) · t · d and
// t · d = l · t + relu(d - l - w + w · t). Returns the products that are of this kind.
std::vector<std::optional<Form>> CurveRules::multiply_choices(const Node& node) {
  std::vector<std::optional<Form>> products(node.size);
  std::vector<Neuron> neurons;
  std::vector<Interval> distances;                      // b - a
  std::vector<std::tuple<Form, double, double>> gates;  // t, l and w
  for (Value i = 0; i < node.size && node.operation == Operation::multiply; ++i) {
    for (const auto [c, other] :
         {std::array{node.left[i], node.right[i]}, std::array{node.right[i], node.left[i]}}) {
      const Form& d = forms_[other];
      if (products[i] || forms_[c].is_constant() || d.is_constant() || !d.range.finite()) continue;
      const auto values = lattices_.two_values(c, forms_[c].range);
      if (!values) continue;
      const auto& [a, b] = *values;
      const Form t =
          algebra_.scale(algebra_.subtract(forms_[c], FormAlgebra::constant(Interval::around(a))),
                         Interval::around(1 / (b - a)));
      const Interval l = Interval::point(d.range.lower);
      const Interval w = Interval::point((d.range - l).upper);
      const Form shifted = algebra_.subtract(d, FormAlgebra::constant(l + w));
      neurons.push_back({algebra_.add(shifted, algebra_.scale(t, w)), node.first + i});
      gates.emplace_back(t, l.lower, w.upper);
      distances.push_back(Interval::around(b - a));
      products[i] = algebra_.add(algebra_.scale(d, Interval::around(a)),
                                 algebra_.scale(t, l * distances.back()));
    }
  }
  placer_.activate(nullptr, neurons);
  for (std::size_t k = 0; k < neurons.size(); ++k) {
    const auto& [argument, origin, output, is_anchor] = neurons[k];
    const auto& [factor, floor, width] = gates[k];
    placer_.note_gate(neurons[k], factor, floor, width);
    const Form linear = argument.range.lower >= 0
                            ? argument
                            : FormAlgebra::constant(max(argument.range, Interval{}));
    std::optional<Form>& product = products[origin - node.first];
    if (product)
      product = algebra_.add(*product, algebra_.scale(output.value_or(linear), distances[k]));
  }
  return products;
}

// a · b = ((a + s·b)² - (a - s·b)²) / 4s, where the power of two s makes both equally wide.
// Unlike McCormick's planes, this sees what a and b have in common.
void CurveRules::multiply(const Node& node, const std::vector<Form>& rights) {
  std::vector<Form> plus(node.size);
  std::vector<Form> minus(node.size);
  std::vector<double> scales(node.size, 0);
  const std::vector<std::optional<Form>> choices = multiply_choices(node);
  for (Value i = 0; i < node.size; ++i) {
    const Form& left = forms_[node.left[i]];
    const Form& right = rights[i];
    if (left.is_constant() || right.is_constant() || choices[i]) continue;
    if (node.operation == Operation::multiply && node.left[i] == node.right[i]) {
      plus[i] = left;
      continue;
    }
    const double ratio = left.range.width() / right.range.width();
    scales[i] = ratio > 1e-30 && ratio < 1e30 ? std::ldexp(1.0, std::ilogb(ratio * 1.4)) : 1;
    const Form scaled = algebra_.scale(right, Interval::point(scales[i]));
    plus[i] = algebra_.add(left, scaled);
    minus[i] = algebra_.subtract(left, scaled);
  }
  plus = apply_smooth(functions::square, std::move(plus), node);
  minus = apply_smooth(functions::square, std::move(minus), node);

  for (Value i = 0; i < node.size; ++i) {
    const Form& left = forms_[node.left[i]];
    const Form& right = rights[i];
    Form& result = forms_[node.first + i];
    if (const auto& choice = choices[i]) {
      result = *choice;
    } else if (right.is_constant()) {
      result = algebra_.scale(left, right.range);
    } else if (left.is_constant()) {
      result = algebra_.scale(right, left.range);
    } else if (scales[i] == 0) {
      result = plus[i];
    } else {
      result =
          algebra_.scale(algebra_.subtract(plus[i], minus[i]), Interval::point(0.25 / scales[i]));
    }
    result.range = intersect(result.range, left.range * right.range);
    placer_.require_bound(right.is_bounded());
  }
}

// log_add(a, b) = b + softplus(a - b) either way round. The operand that is likely to be the
// greater is b, so that the rounding of a mask such as -1e38 is left behind with it.
void CurveRules::visit_log_add(const Node& node) {
  std::vector<Form> leaders;
  std::vector<Form> gaps;
  for (Value i = 0; i < node.size; ++i) {
    const Form& left = forms_[node.left[i]];
    const Form& right = forms_[node.right[i]];
    const bool left_leads = left.range.middle() > right.range.middle();
    leaders.push_back(left_leads ? left : right);
    Form gap = algebra_.subtract(left_leads ? right : left, leaders.back());
    const bool is_decided = gap.is_bounded() && gap.range.upper < -decisive_lead;
    gaps.push_back(is_decided ? FormAlgebra::constant(gap.range) : std::move(gap));
  }
  gaps = apply_smooth(*node.function, std::move(gaps), node);
  for (Value i = 0; i < node.size; ++i) {
    Form& result = forms_[node.first + i] = algebra_.add(leaders[i], gaps[i]);
    result.range =
        intersect(result.range, log_add(forms_[node.left[i]].range, forms_[node.right[i]].range));
  }
}

// The terms at each depth are an element-wise product, which borrows the node's values.
void CurveRules::visit_matrix_product(const Node& node) {
  const std::span<Form> results(&forms_[node.first], node.size);
  std::vector<Form> sums(node.size);
  for (std::size_t k = 0; k < node.depth && placer_.is_bounded(); ++k) {
    context_.check();
    if (placer_.is_overfull()) return;
    Node terms{.operation = Operation::multiply, .first = node.first, .size = node.size};
    for (std::size_t i = 0; i < node.size; ++i) {
      terms.left.push_back(node.left_row(i)[k]);
      terms.right.push_back(node.right_row(i)[k]);
    }
    multiply(terms, gather(terms.right));
    for (std::size_t i = 0; i < node.size; ++i) sums[i] = algebra_.add(sums[i], results[i]);
  }
  std::ranges::move(sums, results.begin());
}

}  // namespace provenn
