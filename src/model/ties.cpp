#include "model/ties.hpp"

#include <algorithm>

#include "model/cone.hpp"

namespace provenn {
namespace {

// A value that is deeper than this, or whose sum has more symbols, is a symbol itself.
constexpr int deepest_tie = 1000;
constexpr std::size_t most_symbols = 64;

}  // namespace

std::optional<Rational> TieBreaker::exact_value(Value value) {
  const LinearSum& sum = sum_of(value, 0);
  return sum.is_constant() ? std::optional(sum.constant) : std::nullopt;
}

const LinearSum& TieBreaker::sum_of(Value value, int depth) {
  if (const auto known = sums_.find(value); known != sums_.end()) return known->second;
  std::optional<LinearSum> sum;
  if (const Interval range = enclosure_(value); range.lower == range.upper) {
    sum = {.constant = range.lower};
  } else if (depth < deepest_tie) {
    const Node& node = node_of(graph_, value);
    sum = expand(node, value - node.first, depth + 1);
  }
  const bool is_symbol = !sum || sum->terms.size() > most_symbols;
  return sums_[value] = is_symbol ? LinearSum::of(value) : std::move(*sum);
}

std::optional<LinearSum> TieBreaker::expand(const Node& node, std::size_t element, int depth) {
  const auto left = [&]() -> const LinearSum& { return sum_of(node.left[element], depth); };
  const auto right = [&]() -> const LinearSum& { return sum_of(node.right[element], depth); };
  switch (node.operation) {
    case Operation::input: {
      const auto place = std::ranges::lower_bound(graph_.inputs(), node.first + element);
      return LinearSum{.constant = inputs_[place - graph_.inputs().begin()]};
    }
    case Operation::constant:
      return LinearSum{.constant = node.coefficients->exact(element)};
    case Operation::linear: {
      context_.check();
      LinearSum total;
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        const Rational weight = node.coefficients->exact(element * node.left.size() + k);
        if (weight != 0) total.add(weight, sum_of(node.left[k], depth));
        if (total.terms.size() > most_symbols) return std::nullopt;
      }
      return total;
    }
    case Operation::function:
    case Operation::matrix_product:
    case Operation::log_add:
      return std::nullopt;
    case Operation::add:
      return plus(left(), 1, right());
    case Operation::subtract:
      return minus(left(), right());
    case Operation::multiply:
      if (left().is_constant()) return plus({}, left().constant, right());
      if (right().is_constant()) return plus({}, right().constant, left());
      return std::nullopt;
    case Operation::divide:
      if (left().is_constant() && left().constant == 0) return LinearSum{};
      if (!right().is_constant() || right().constant == 0) return std::nullopt;
      return plus({}, 1 / right().constant, left());
    case Operation::maximum:
    case Operation::minimum:
      break;
  }
  return winner(node, element, depth);
}

std::optional<LinearSum> TieBreaker::winner(const Node& node, std::size_t element, int depth) {
  const Value left = node.left[element];
  const Value right = node.right[element];
  const Interval lead = enclosure_(left) - enclosure_(right);
  bool left_is_greater = lead.lower >= 0;
  if (lead.straddles_zero()) {
    const LinearSum exact_lead = minus(sum_of(left, depth), sum_of(right, depth));
    if (!exact_lead.is_constant()) return std::nullopt;
    left_is_greater = exact_lead.constant >= 0;
  }
  return sum_of(left_is_greater == (node.operation == Operation::maximum) ? left : right, depth);
}

}  // namespace provenn
