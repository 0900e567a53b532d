#include "systems/bmc/settle.hpp"

#include <algorithm>
#include <map>

#include "model/cone.hpp"
#include "search/region.hpp"
#include "solvers/linear_arithmetic.hpp"
#include "systems/step/unrolling.hpp"

namespace provenn::systems {
namespace {

// A graph as a formula of linear arithmetic, whose variables are its inputs and then one for each
// value that is not linear. A maximum is one of its operands, and anything else is left free.
class Linearisation {
 public:
  explicit Linearisation(const Graph& graph) : graph_(graph), variables_(graph.inputs().size()) {}

  std::optional<Formula> of(const Formula& formula) {
    Formula result = replace_atoms(formula, [&](const Atom& atom) {
      Atom sum{{}, atom.constant, atom.strict};
      for (const auto& [value, coefficient] : atom.terms) add(sum, coefficient, form(value));
      return Formula::of(std::move(sum));
    });
    if (is_too_large()) return std::nullopt;
    definitions_.push_back(std::move(result));
    return Formula::all(std::move(definitions_));
  }
  std::size_t variables() const { return variables_; }

 private:
  // Each maximum may double the time.
  bool is_too_large() const { return definitions_.size() > 16 || visited_ > 600; }

  static void add(Atom& sum, const Rational& factor, const Atom& more) {
    sum.constant += factor * more.constant;
    for (const auto& [value, coefficient] : more.terms) {
      auto term = std::ranges::find(sum.terms, value, &Term::value);
      if (term == sum.terms.end()) term = sum.terms.insert(term, {value, 0});
      term->coefficient += factor * coefficient;
    }
  }

  const Atom& form(Value value) {
    if (const auto known = forms_.find(value); known != forms_.end()) return known->second;
    ++visited_;
    Atom result = is_too_large() ? Atom{} : compute(value);
    return forms_[value] = std::move(result);
  }

  Atom compute(Value value) {
    const Node& node =
        *std::prev(std::ranges::upper_bound(graph_.nodes(), value, {}, &Node::first));
    const std::size_t i = value - node.first;
    Atom sum;
    if (node.operation == Operation::input) {
      const Value position =
          std::ranges::lower_bound(graph_.inputs(), value) - graph_.inputs().begin();
      sum.terms.push_back({position, 1});
    } else if (node.operation == Operation::constant) {
      sum.constant = node.coefficients->exact(i);
    } else if (node.operation == Operation::linear) {
      for (std::size_t k = 0; k < node.left.size(); ++k) {
        add(sum, node.coefficients->exact(i * node.left.size() + k), form(node.left[k]));
      }
    } else if (node.operation == Operation::add || node.operation == Operation::subtract) {
      add(sum, 1, form(node.left[i]));
      add(sum, node.operation == Operation::add ? 1 : -1, form(node.right[i]));
    } else {
      sum.terms.push_back({static_cast<Value>(variables_++), 1});
      if (node.operation >= Operation::maximum) define(sum, node, i);
    }
    return sum;
  }

  void define(const Atom& result, const Node& node, std::size_t i) {
    const int side = node.operation == Operation::maximum ? 1 : -1;
    std::vector<Formula> beyond_each;
    std::vector<Formula> at_one;
    for (const Value operand : {node.left[i], node.right[i]}) {
      Atom lead;
      add(lead, side, result);
      add(lead, -side, form(operand));
      at_one.push_back(Formula::of(lead));
      lead.strict = true;
      beyond_each.push_back(Formula::of(negation(lead)));
    }
    beyond_each.push_back(Formula::any(std::move(at_one)));
    definitions_.push_back(Formula::all(std::move(beyond_each)));
  }

  const Graph& graph_;
  std::size_t variables_;
  std::size_t visited_ = 0;
  std::map<Value, Atom> forms_;
  std::vector<Formula> definitions_;
};

Decision settle_exactly(const Query& query, Context& context) {
  Linearisation linearisation(*query.graph);
  const std::optional<Formula> formula = linearisation.of(query.violation);
  Decision decision{.method = "exact", .work = 1e7};
  if (formula) {
    auto point = satisfy(*formula, std::vector<Rational>(linearisation.variables()), context);
    if (!point) return decision;
    point->resize(query.graph->inputs().size());
    decision.witness = provenn::replay(query, std::move(*point), context);
  }
  if (!decision.witness) decision.undecided = "a value has no bounds";
  return decision;
}

// Gives each unbounded input that does not matter some bounds. False if one does matter.
bool bound_idle_inputs(Query& query) {
  const Graph& graph = *query.graph;
  std::map<Value, Limits> limits;
  for (const Value input : graph.inputs()) limits[input];
  Values spoken_of;
  std::vector<Formula> parts{query.violation};
  const bool is_list = query.violation.kind() == Formula::Kind::all;
  for (const Formula& part : is_list ? query.violation.children() : parts) {
    if (part.kind() != Formula::Kind::atom || part.atom().terms.size() > 1 ||
        !limits.contains(part.atom().terms[0].value)) {
      list_values(part, spoken_of);
      continue;
    }
    const auto& [input, coefficient] = part.atom().terms[0];
    Limits end;
    (coefficient > 0 ? end.upper : end.lower) = Limits::End{-part.atom().constant / coefficient};
    limits[input].narrow(end);
  }
  std::erase_if(limits, [](const auto& entry) { return entry.second.lower && entry.second.upper; });
  if (limits.empty()) return true;

  const std::vector<bool> is_read = read_by(graph, spoken_of);
  for (const auto& [input, ends] : limits) {
    if (is_read[input]) return false;
    const Rational near = ends.lower.value_or(ends.upper.value_or(Limits::End{})).value;
    parts.push_back(within(input, {Limits::End{near - 1}, Limits::End{near + 1}}));
  }
  query.violation = Formula::all(std::move(parts));
  return true;
}

}  // namespace

Decision settle(Query query, Context& context, Effort effort) {
  context.count("queries");
  if (!bound_idle_inputs(query)) return settle_exactly(query, context);
  // On an unrolling, LPs and exact leaves take far longer than their counts of work say.
  const Graph& graph = *query.graph;
  const double weight = graph.inputs().size() > 8 ? 8 : 1;
  const auto exact_leaves = [&] {
    return static_cast<double>(context.statistics()["exact_leaves"]);
  };
  const double leaves_before = exact_leaves();
  effort.work /= weight;
  Decision decision = decide(query, context, effort);
  const auto values = static_cast<double>(graph.value_count());
  decision.work = weight * decision.work + 3e5 + 1e4 * static_cast<double>(graph.nodes().size()) +
                  values * (2000 + 30 * static_cast<double>(graph.inputs().size())) +
                  (exact_leaves() - leaves_before) * std::min(1e4 * values * values, 1e10);
  return decision;
}

}  // namespace provenn::systems
