#include "report/html/classes.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "report/html/two_runs.hpp"

namespace provenn::html {
namespace {

/// The positions of two outputs, of which the first is asserted to be at most the second.
using OutputOrder = std::pair<std::size_t, std::size_t>;

/// What a formula says of outputs.
class OutputComparisons {
 public:
  OutputComparisons(const Question& question, const Formula& formula) {
    for (std::size_t i = 0; i < question.outputs.size(); ++i)
      positions_.emplace(question.outputs[i], i);
    visit(formula);
  }

  std::set<OutputOrder> orders;
  bool says_more = false;  ///< Some atom on outputs is no plain comparison of two.
  bool needs_several = false;

 private:
  /// Returns whether the formula speaks of outputs.
  bool visit(const Formula& formula) {
    if (formula.kind() != Formula::Kind::atom) {
      const auto parts = std::ranges::count_if(formula.children(),
                                               [&](const Formula& child) { return visit(child); });
      needs_several |= formula.kind() == Formula::Kind::all && parts > 1;
      return parts > 0;
    }
    const auto& [terms, constant, strict] = formula.atom();
    const auto outputs = std::ranges::count_if(
        terms, [&](const Term& term) { return positions_.contains(term.value); });
    if (outputs == 2 && terms.size() == 2 && constant == 0 &&
        terms[0].coefficient == -terms[1].coefficient) {
      const std::size_t low = terms[0].coefficient > 0 ? 0 : 1;
      orders.emplace(positions_.at(terms[low].value), positions_.at(terms[1 - low].value));
    } else {
      says_more |= outputs > 0;
    }
    return outputs > 0;
  }

  std::map<Value, std::size_t> positions_;
};

std::size_t winner_of(const std::vector<double>& scores, bool lowest_wins) {
  return (lowest_wins ? std::ranges::min_element(scores) : std::ranges::max_element(scores)) -
         scores.begin();
}

}  // namespace

Html class_lost(const KeptClass& kept, const std::vector<double>& before,
                const std::vector<double>& after, const Names& names) {
  const double sign = kept.lowest_wins ? -1 : 1;
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (i == kept.label || kept.rival.value_or(i) != i) continue;
    if (!best || sign * after[i] > sign * after[*best]) best = i;
  }
  if (!best || kept.label >= after.size() || before.size() != after.size()) return {};
  const std::string own = names.class_name(kept.label);
  const std::string other = names.class_name(*best);
  const char* rule = kept.lowest_wins ? ", where the lowest score wins" : "";
  if (sign * after[*best] <= sign * after[kept.label])
    return markup("Class {} drew level with {}{}.", other, own, rule);
  if (winner_of(before, kept.lowest_wins) != kept.label ||
      winner_of(after, kept.lowest_wins) != *best) {
    return markup("Class {} beats {}{}.", other, own, rule);
  }
  return markup("Class {} became {}{}.", own, other, rule);
}

Html class_lost(const Question& question, const Formula& rest, const std::vector<double>& before,
                const std::vector<double>& after, const Names& names) {
  const OutputComparisons said(question, rest);
  if (said.orders.empty() || said.says_more || said.needs_several) return {};
  // One comparison can be read both ways.
  const bool lowest_first = names.lowest_wins();
  for (const bool lowest_wins : {lowest_first, !lowest_first}) {
    const auto own = [&](const OutputOrder& each) {
      return lowest_wins ? each.second : each.first;
    };
    const auto& [low, high] = *said.orders.begin();
    KeptClass kept{own({low, high}), lowest_wins};
    if (std::ranges::count(said.orders, kept.label, own) != std::ssize(said.orders)) continue;
    if (said.orders.size() == 1) kept.rival = lowest_wins ? low : high;
    return class_lost(kept, before, after, names);
  }
  return {};
}

Html classes_of_runs(const Question& question, const Counterexample& found, const Names& names) {
  const OutputComparisons said(question, question.query.violation);
  const std::size_t classes = question.outputs.size() / 2;
  const auto spans_runs = [&](const OutputOrder& each) {
    return each.first / classes != each.second / classes;
  };
  if (said.orders.empty() || said.says_more || std::ranges::any_of(said.orders, spans_runs))
    return {};
  const std::size_t first = winner_of(half_of(found.outputs, 0), names.lowest_wins());
  const std::size_t second = winner_of(half_of(found.outputs, 1), names.lowest_wins());
  if (first == second) return {};
  return markup("Class {} became {}, where the {} score wins. ", names.class_name(first),
                names.class_name(second), names.lowest_wins() ? "lowest" : "highest");
}

}  // namespace provenn::html
