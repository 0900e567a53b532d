#include "search/choices.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace provenn {
namespace {

// The commonest value of a column, and the least of those.
Rational usual_value(const std::vector<std::vector<Rational>>& table, std::size_t place) {
  std::map<Rational, std::size_t> counts;
  for (const auto& row : table) ++counts[row[place]];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

// What one case allows of the inputs that it bounds. Nothing if it says more than that.
std::optional<std::map<std::size_t, Limits>> limits_of_case(const Formula& option,
                                                            const Query& query,
                                                            std::span<const Limits> limits) {
  std::map<std::size_t, Limits> own;
  for (const Formula& conjunct : conjuncts(option)) {
    const auto bound = as_bound(conjunct, *query.graph);
    if (!bound) return std::nullopt;
    own.try_emplace(bound->first, limits[bound->first]).first->second.narrow(bound->second);
  }
  for (auto& [input, range] : own) {
    if (query.must_be_integer(input)) range.round_inwards();
  }
  return own;
}

// The first and last value of a single input, if its rows are consecutive integers.
std::optional<Limits> as_run_of_integers(const Choice& choice) {
  if (choice.inputs.size() != 1) return std::nullopt;
  const Rational first = choice.values_of(0).front();
  for (std::size_t row = 0; row < choice.rows.size(); ++row) {
    if (first.get_den() != 1 || choice.values_of(row).front() != first + row) return std::nullopt;
  }
  const Rational last = first + (choice.rows.size() - 1);
  return Limits{{{first}}, {{last}}};
}

}  // namespace

std::vector<Rational> Choice::values_of(std::size_t row) const {
  std::vector<Rational> values = usual;
  for (const auto& [place, value] : rows[row]) values[place] = value;
  return values;
}

std::optional<Choice> as_choice(const Formula& disjunction, const Query& query,
                                std::span<const Limits> limits) {
  if (disjunction.kind() != Formula::Kind::any) return std::nullopt;
  Choice choice;
  std::vector<std::vector<Rational>> table;
  for (const Formula& option : disjunction.children()) {
    const auto own = limits_of_case(option, query, limits);
    if (!own) return std::nullopt;
    if (std::ranges::any_of(*own, [](const auto& entry) { return entry.second.empty(); })) continue;
    std::vector<std::size_t> inputs;
    std::vector<Rational>& row = table.emplace_back();
    for (const auto& [input, range] : *own) {
      if (!range.is_point()) return std::nullopt;
      if (limits[input].is_point()) continue;
      inputs.push_back(input);
      row.push_back(range.lower->value);
    }
    if (table.size() > 1 && inputs != choice.inputs) return std::nullopt;
    choice.inputs = std::move(inputs);
  }
  if (table.empty()) return std::nullopt;
  std::ranges::sort(table);
  table.erase(std::unique(table.begin(), table.end()), table.end());

  choice.rows.resize(table.size());
  for (std::size_t place = 0; place < choice.inputs.size(); ++place) {
    choice.usual.push_back(usual_value(table, place));
    for (std::size_t row = 0; row < table.size(); ++row) {
      if (table[row][place] != choice.usual[place])
        choice.rows[row].push_back({place, table[row][place]});
    }
  }
  return choice;
}

std::optional<Query> with_whole_inputs(const Query& query) {
  const Graph& graph = *query.graph;
  const auto parts = conjuncts(query.violation);
  const auto is_about_inputs = [&](const Formula& part) {
    return part.kind() == Formula::Kind::any && !part.is_false() &&
           as_bound(conjuncts(part.children().front()).front(), graph);
  };
  if (std::ranges::none_of(parts, is_about_inputs)) return std::nullopt;
  std::vector<Limits> limits(graph.inputs().size());
  for (const Formula& part : parts) {
    if (const auto bound = as_bound(part, graph)) limits[bound->first].narrow(bound->second);
  }

  std::map<const Formula*, Formula> runs;
  std::vector<bool> is_integer = query.is_integer;
  is_integer.resize(limits.size());
  for (const Formula& part : parts) {
    const auto choice = as_choice(part, query, limits);
    const auto ends = choice ? as_run_of_integers(*choice) : std::nullopt;
    if (!ends) continue;
    runs.emplace(&part, within(graph.inputs()[choice->inputs.front()], *ends));
    is_integer[choice->inputs.front()] = true;
  }
  if (runs.empty()) return std::nullopt;

  std::vector<Formula> kept;
  kept.reserve(parts.size());
  for (const Formula& part : parts) kept.push_back(runs.contains(&part) ? runs.at(&part) : part);
  Query whole = query;
  whole.violation = Formula::all(std::move(kept));
  whole.is_integer = std::move(is_integer);
  return whole;
}

}  // namespace provenn
