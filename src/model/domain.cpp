#include "model/domain.hpp"

#include <algorithm>
#include <map>

#include "exact/elementary.hpp"
#include "model/evaluate.hpp"
#include "model/special_functions.hpp"
#include "model/staircases.hpp"

namespace provenn {
namespace {

/// What is known of a value wherever it is defined. Each implies those before it.
enum class Sign : std::uint8_t { any, not_negative, positive };

Sign sign_of(Interval range) {
  if (range.lower > 0) return Sign::positive;
  return range.lower == 0 ? Sign::not_negative : Sign::any;
}

class SignAnalysis {
 public:
  explicit SignAnalysis(const Graph& graph) : signs_(graph.value_count()) {
    for (const Node& node : graph.nodes()) {
      for (Value i = 0; i < node.size; ++i)
        signs_[node.first + i] = std::max(visit(node, i), sign_of(node.limits));
    }
  }

  bool shows(DomainCondition::Need need, Value value) const {
    using enum DomainCondition::Need;
    if (need != not_negative && need != positive && need != not_zero) return false;
    if (need == DomainCondition::Need::not_zero && constants_.contains(value))
      return !constants_.at(value).contains(0);
    return signs_[value] >=
           (need == DomainCondition::Need::not_negative ? Sign::not_negative : Sign::positive);
  }

 private:
  Sign visit(const Node& node, Value i) {
    switch (node.operation) {
      case Operation::input:
      case Operation::subtract:
      case Operation::linear:
      case Operation::matrix_product:
      case Operation::log_add:
        return Sign::any;
      case Operation::constant:
        return sign_of(constants_[node.first + i] = node.coefficients->enclosure(i));
      case Operation::function:
        return of_function(*node.function, signs_[node.left[i]]);
      case Operation::add:
      case Operation::multiply:
      case Operation::divide:
      case Operation::maximum:
      case Operation::minimum:
        break;
    }
    return of_pair(node.operation, node.left[i], node.right[i], node.first + i);
  }

  static Sign of_function(const Function& function, Sign argument) {
    if (&function == &functions::exp || &function == &functions::sigmoid ||
        &function == &functions::softplus || &function == &functions::cosh)
      return Sign::positive;
    if (&function == &functions::sqrt) return std::max(argument, Sign::not_negative);
    return &function == &functions::tanh ? argument : Sign::any;
  }

  Sign of_pair(Operation operation, Value left, Value right, Value result) {
    const auto [weaker, stronger] = std::minmax(signs_[left], signs_[right]);
    if (operation == Operation::add) return weaker == Sign::any ? Sign::any : stronger;
    if (operation == Operation::maximum) {
      const bool is_absolute = negations_.contains(right) && negations_.at(right) == left;
      return is_absolute ? std::max(stronger, Sign::not_negative) : stronger;
    }
    if (operation != Operation::multiply) return weaker;
    if (constants_.contains(right) && constants_.at(right) == Interval::point(-1))
      negations_[result] = left;
    return left == right ? std::max(weaker, Sign::not_negative) : weaker;
  }

  std::vector<Sign> signs_;
  std::map<Value, Interval> constants_;
  std::map<Value, Value> negations_;
};

}  // namespace

std::string_view DomainCondition::failure() const {
  if (is_guard) return "has an index or an integer out of range";
  switch (need) {
    case Need::not_negative:
      return "takes the root of a negative number";
    case Need::positive:
      return "takes the logarithm of a number that is not positive";
    case Need::at_least_one:
      return "takes acosh of a number below 1";
    case Need::at_most_one_in_size:
      return "takes asin or acos of a number above 1 in size";
    case Need::below_one_in_size:
      return "takes atanh of a number that is not below 1 in size";
    case Need::cosine_not_zero:
      return "takes the tangent at a pole";
    case Need::fits_float32:
      return "has a scale of quantization that overflows float32";
    case Need::not_zero:
      break;
  }
  return "divides by zero";
}

bool DomainCondition::holds_on(Interval range) const {
  switch (need) {
    case Need::not_negative:
      return range.lower >= 0;
    case Need::positive:
      return range.lower > 0;
    case Need::at_least_one:
      return range.lower >= 1;
    case Need::at_most_one_in_size:
      return range.magnitude() <= 1;
    case Need::below_one_in_size:
      return range.magnitude() < 1;
    case Need::cosine_not_zero:
      return tan(range).finite();
    case Need::fits_float32:
      return functions::nearest_float32.enclose(range).finite();
    case Need::not_zero:
      break;
  }
  return !range.contains(0);
}

std::vector<DomainCondition> domain_conditions(const Graph& graph) {
  using enum DomainCondition::Need;
  std::vector<DomainCondition> conditions;
  for (const Node& node : graph.nodes()) {
    const Function* function = node.function;
    const auto require = [&](DomainCondition::Need need, const Values& values) {
      conditions.push_back({need, values, function == &functions::guard, &node});
    };
    if (node.operation == Operation::divide) require(not_zero, node.right);
    if (function == &functions::reciprocal) require(not_zero, node.left);
    if (function == &functions::sqrt || function == &functions::guard)
      require(not_negative, node.left);
    if (function == &functions::log) require(positive, node.left);
    if (function == &functions::acosh) require(at_least_one, node.left);
    if (function == &functions::asin || function == &functions::acos)
      require(at_most_one_in_size, node.left);
    if (function == &functions::atanh) require(below_one_in_size, node.left);
    if (function == &functions::tan) require(cosine_not_zero, node.left);
    if (function == &functions::nearest_float32) require(fits_float32, node.left);
  }
  if (conditions.empty()) return conditions;
  const SignAnalysis signs(graph);
  for (DomainCondition& condition : conditions) {
    Values& values = condition.values;
    std::erase_if(values, [&](Value value) { return signs.shows(condition.need, value); });
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
  }
  std::erase_if(conditions, [](const DomainCondition& each) { return each.values.empty(); });
  return conditions;
}

bool is_defined_on(const Graph& graph, std::span<const Interval> box) {
  const std::vector<DomainCondition> conditions = domain_conditions(graph);
  if (conditions.empty()) return true;
  const std::vector<Interval> ranges = evaluate(graph, box);
  return std::ranges::all_of(conditions, [&](const DomainCondition& condition) {
    return std::ranges::all_of(condition.values,
                               [&](Value value) { return condition.holds_on(ranges[value]); });
  });
}

}  // namespace provenn
