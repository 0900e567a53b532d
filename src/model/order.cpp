#include "model/order.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <set>

#include "model/cone.hpp"
#include "model/special_functions.hpp"

namespace provenn {
namespace {

// A value as a strictly increasing function of `source`. Two values have the same function if their
// `function`s and `others` are the same.
struct Increasing {
  Value source = 0;
  const Function* function = nullptr;
  Values others{};
};

// -log(1 + Σ exp(y - x)) over some rivals y is x less the log-sum-exp of x and all of them. That is
// how the reader writes the logarithm of a small softmax.
std::optional<Increasing> as_log_share(const Graph& graph, Value total) {
  std::optional<Value> own;
  Values logits;
  const Node* node = &node_of(graph, total);
  for (; node->operation == Operation::log_add; node = &node_of(graph, total)) {
    const Value gap = node->left[total - node->first];
    const Node& difference = node_of(graph, gap);
    if (difference.operation != Operation::subtract) return std::nullopt;
    const Value subtrahend = difference.right[gap - difference.first];
    if (own.value_or(subtrahend) != subtrahend) return std::nullopt;
    own = subtrahend;
    logits.push_back(difference.left[gap - difference.first]);
    total = node->right[total - node->first];
  }
  if (!own || node->operation != Operation::constant ||
      node->coefficients->exact(total - node->first) != 0)
    return std::nullopt;
  logits.push_back(*own);
  std::ranges::sort(logits);
  return Increasing{*own, &functions::log, std::move(logits)};
}

// Whether `total` is a maximum or a log-sum-exp that takes in `member`.
bool is_total_over(const Graph& graph, Value total, Value member) {
  std::set<Value> open{total};
  while (!open.empty() && *open.rbegin() > member) {
    const Value value = open.extract(std::prev(open.end())).value();
    const Node& node = node_of(graph, value);
    if (node.operation == Operation::maximum || node.operation == Operation::log_add)
      open.insert({node.left[value - node.first], node.right[value - node.first]});
  }
  return open.contains(member);
}

std::optional<Increasing> as_increasing(const Graph& graph, Value value) {
  static constexpr std::array rising{&functions::atan,    &functions::erf,      &functions::exp,
                                     &functions::sigmoid, &functions::softplus, &functions::tanh};
  const Node& node = node_of(graph, value);
  const std::size_t i = value - node.first;
  if (node.operation == Operation::function && std::ranges::count(rising, node.function) > 0)
    return Increasing{node.left[i], node.function};
  if (node.operation != Operation::subtract && node.operation != Operation::multiply)
    return std::nullopt;
  const Node& right = node_of(graph, node.right[i]);
  const bool is_constant = right.operation == Operation::constant;
  if (node.operation == Operation::subtract && !is_constant)
    return Increasing{node.left[i], nullptr, {node.right[i]}};
  const bool negates = node.operation == Operation::multiply && is_constant &&
                       right.coefficients->exact(node.right[i] - right.first) == -1;
  return negates ? as_log_share(graph, node.left[i]) : std::nullopt;
}

}  // namespace

Values earliest_in_order(const Graph& graph, Values scores) {
  while (!scores.empty()) {
    const auto first = as_increasing(graph, scores.front());
    if (!first) break;
    // Any other common shift may be undefined. It also cancels in linear bounds, and the proofs of
    // policies name it.
    if (first->function == nullptr && !is_total_over(graph, first->others.front(), first->source))
      break;
    Values sources;
    for (const Value score : scores) {
      const auto each = as_increasing(graph, score);
      if (!each || each->function != first->function || each->others != first->others)
        return scores;
      sources.push_back(each->source);
    }
    scores = std::move(sources);
  }
  return scores;
}

Formula compare_earliest(const Graph& graph, const Formula& formula) {
  return replace_atoms(formula, [&](Atom atom) {
    auto& terms = atom.terms;
    if (terms.size() == 2 && atom.constant == 0 && terms[0].coefficient == -terms[1].coefficient) {
      const Values sources = earliest_in_order(graph, {terms[0].value, terms[1].value});
      terms[0].value = sources[0];
      terms[1].value = sources[1];
    }
    return Formula::of(std::move(atom));
  });
}

}  // namespace provenn
