#include "model/run_matching.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "model/cone.hpp"

namespace provenn {

// Walks back from both values in step, as unification does.
bool RunMatching::match(Value first, Value second) {
  std::vector<std::pair<Value, Value>> open{{first, second}};
  std::set<std::pair<const Node*, const Node*>> matrices;
  while (!open.empty()) {
    const auto [value, mate] = open.back();
    open.pop_back();
    const Node& a = node_of(graph_, value);
    const Node& b = node_of(graph_, mate);
    const Value i = value - a.first;
    const Value j = mate - b.first;
    if (a.operation != b.operation || a.function != b.function) return false;
    if (a.operation == Operation::constant) {
      if (a.coefficients->exact(i) != b.coefficients->exact(j)) return false;
      continue;
    }
    const auto [entry, is_new] = mates_.try_emplace(value, mate);
    if (entry->second != mate) return false;
    if (!is_new) continue;
    if (a.operation == Operation::linear || a.operation == Operation::matrix_product) {
      if (i != j || !rules_.are_same(a, b)) return false;
      if (a.operation == Operation::linear && !matrices.emplace(&a, &b).second) continue;
    }
    std::size_t next = open.size();
    for_operands(a, i, [&](Value operand) { open.emplace_back(operand, 0); });
    for_operands(b, j, [&](Value operand) { open[next++].second = operand; });
  }
  return true;
}

// A network may subtract the two runs itself, so a lone difference stands for its two operands.
std::optional<std::vector<Term>> RunMatching::as_changes(const Atom& atom) {
  std::vector<Term> terms = atom.terms;
  std::erase_if(terms, [&](const Term& term) {
    return std::ranges::binary_search(graph_.inputs(), term.value);
  });
  if (terms.size() == 1) {
    const auto [value, coefficient] = terms.front();
    const Node& node = node_of(graph_, value);
    if (node.operation != Operation::subtract) return std::nullopt;
    terms = {{node.left[value - node.first], coefficient},
             {node.right[value - node.first], -coefficient}};
    merge_terms(terms);
  }
  const std::size_t half = terms.size() / 2;
  if (terms.size() % 2 != 0) return std::nullopt;
  for (std::size_t k = 0; k < half; ++k) {
    if (terms[k].coefficient != -terms[half + k].coefficient) return std::nullopt;
  }

  std::optional<std::map<Value, Value>> before;
  std::vector<Term> changes;
  for (std::size_t k = 0; k < half; ++k) {
    const Value value = terms[k].value;
    const auto& [mate, coefficient] = terms[half + k];
    const auto known = mates_.find(value);
    if (known == mates_.end() || known->second != mate) {
      if (!before) before = mates_;
      if (!match(value, mate)) {
        mates_ = std::move(*before);
        return std::nullopt;
      }
    }
    changes.push_back({value, coefficient});
  }
  return changes;
}

}  // namespace provenn
