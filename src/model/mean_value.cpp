#include "model/mean_value.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <set>

#include "base/parameters.hpp"
#include "model/cone.hpp"
#include "model/cut_out.hpp"
#include "model/derivative.hpp"
#include "model/domain.hpp"
#include "model/run_matching.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

// The reduction weakens the formula, step by step, until it speaks only of the inputs that the runs
// share and of changes from the first run to the second. In such a *formula of changes*, a term on
// a value that is not shared stands for that value's change.
class SlopeReduction {
 public:
  SlopeReduction(const Query& query, Context& context)
      : query_(query), graph_(*query.graph), context_(context), matching_(graph_) {}

  std::optional<MeanValueQuery> run() {
    const Formula formula = with_sums_of_mirrored_atoms(query_.violation);
    replace_atoms(formula, [&](const Atom& atom) {
      matching_.as_changes(atom);
      return Formula();
    });
    if (!find_moves()) return std::nullopt;
    const Formula changes = replace_atoms(formula, [&](const Atom& atom) {
      return in_changes(atom).value_or(Formula::constant(true));
    });
    if (!measure_reach(changes)) return std::nullopt;
    const Formula unit = replace_atoms(changes, [&](const Atom& atom) { return scaled(atom); });
    if (!at_coincidence(unit, false).is_false()) return std::nullopt;
    const bool has_tie = !at_coincidence(unit, true).is_false();
    // With a tolerance, the bounds on two runs are as tight as those on a slope in many directions,
    // and a single step is the question itself.
    if (!has_tie && (moves_.size() > 1 || (result_.by_steps && result_.reach == 1)))
      return std::nullopt;
    if (has_tie) result_.with_margin = with_margin();
    if (!build(along_one_sum(unit))) return std::nullopt;
    return std::move(result_);
  }

 private:
  bool is_input(Value value) const { return std::ranges::binary_search(graph_.inputs(), value); }
  bool is_shared(Value value) const {
    return is_input(value) && !moves_.contains(value) && !origins_.contains(value);
  }
  // The inputs are the first values, and terms are sorted.
  bool has_outputs(const Atom& atom) const { return !is_input(atom.terms.back().value); }
  bool has_outputs(const Formula& formula) const {
    if (formula.kind() == Formula::Kind::atom) return has_outputs(formula.atom());
    return std::ranges::any_of(formula.children(), [&](auto& child) { return has_outputs(child); });
  }

  // That f(x) > 0 and f(u) <= 0 says nothing of a change until the two are added.
  Formula with_sums_of_mirrored_atoms(const Formula& formula) {
    if (formula.kind() == Formula::Kind::atom) return formula;
    std::vector<Formula> parts;
    std::vector<const Atom*> atoms;
    for (const Formula& child : formula.children()) {
      parts.push_back(with_sums_of_mirrored_atoms(child));
      if (child.kind() == Formula::Kind::atom && has_outputs(child)) atoms.push_back(&child.atom());
    }
    if (formula.kind() == Formula::Kind::any) return Formula::any(std::move(parts));
    if (atoms.size() == 2) {
      const LinearSum sum =
          plus({atoms[0]->terms, atoms[0]->constant}, 1, {atoms[1]->terms, atoms[1]->constant});
      parts.push_back(Formula::at_most_zero(sum, atoms[0]->strict || atoms[1]->strict));
    }
    return Formula::all(std::move(parts));
  }

  // Each input may play one part: it is shared, or it moves, or one other input moves to it.
  bool find_moves() {
    for (const auto& [value, mate] : matching_.mates()) {
      if (!is_input(value) || value == mate) continue;
      if (matching_.mates().contains(mate) || !origins_.emplace(mate, value).second) return false;
      moves_.emplace(value, mate);
      result_.moves.emplace_back(value, mate);
    }
    result_.by_steps = moves_.size() == 1 && query_.must_be_integer(moves_.begin()->first) &&
                       query_.must_be_integer(moves_.begin()->second);
    return !moves_.empty();
  }

  std::optional<Formula> in_changes(const Atom& atom) {
    if (std::ranges::all_of(atom.terms, [&](const Term& term) { return is_shared(term.value); }))
      return Formula::of(atom);
    std::optional<std::vector<Term>> terms = matching_.as_changes(atom);
    if (!terms) return std::nullopt;
    std::vector<Term> unmatched;
    for (const auto& [value, coefficient] : atom.terms) {
      if (!is_input(value)) continue;
      const auto origin = origins_.find(value);
      unmatched.push_back({origin == origins_.end() ? value : origin->second, coefficient});
      if (origin != origins_.end()) terms->push_back(unmatched.back());
    }
    merge_terms(unmatched);
    if (!unmatched.empty()) return std::nullopt;
    return Formula::of({std::move(*terms), atom.constant, atom.strict});
  }

  // Finds the box that holds the way between the runs. They must be able to coincide.
  bool measure_reach(const Formula& changes) {
    const std::map<Value, Interval> ends = plain_bounds(query_.violation);
    const std::map<Value, Interval> steps = plain_bounds(changes);
    for (const Value input : graph_.inputs())
      box_.push_back(ends.contains(input) ? ends.at(input) : Interval::whole());
    if (std::ranges::any_of(box_, [](Interval range) { return !range.finite() || range.empty(); }))
      return false;
    for (const auto& [from, to] : moves_) {
      Interval step = box_[to] - box_[from];
      if (steps.contains(from)) step = intersect(step, steps.at(from));
      if (!step.contains(0)) return false;
      result_.reach = std::max(result_.reach, step.magnitude());
      box_[from] = box_[to] = hull(box_[from], box_[to]);
    }
    if (result_.by_steps) result_.reach = std::floor(result_.reach);
    return result_.reach > 0 && std::isfinite(result_.reach) && is_defined_on(graph_, box_);
  }

  // The atom for changes that are divided by r, the size of the largest move. With r <= reach and
  // c >= 0, t + c <= 0 implies t / r + c / reach <= 0.
  Formula scaled(Atom atom) const {
    if (is_shared(atom.terms.front().value)) return Formula::of(std::move(atom));
    if (atom.constant < 0) return Formula::constant(true);
    while (peel(atom)) {
    }
    atom.constant /= result_.reach;
    return Formula::of(std::move(atom));
  }

  // If a rising function, whose slope is at most s, falls by more than c, then its argument falls
  // by more than c / s. That takes a final sigmoid out of the slope, where it would be a product.
  bool peel(Atom& atom) const {
    if (atom.terms.size() != 1 || !has_outputs(atom) || (atom.constant == 0 && !atom.strict))
      return false;
    auto& [value, coefficient] = atom.terms.front();
    const Node& node = node_of(graph_, value);
    const Value i = value - node.first;
    if (node.operation == Operation::subtract &&
        node_of(graph_, node.left[i]).operation == Operation::constant &&
        matching_.mates().contains(node.right[i]) && !is_input(node.right[i])) {
      value = node.right[i];
      coefficient = -coefficient;
      return true;
    }
    const bool is_sigmoid = node.function == &functions::sigmoid;
    if ((!is_sigmoid && node.function != &functions::tanh) || is_input(node.left[i]) ||
        !matching_.mates().contains(node.left[i]))
      return false;
    value = node.left[i];
    if (is_sigmoid) coefficient /= 4;
    return true;
  }

  // What is left of a formula of changes where there are none, or hardly any.
  Formula at_coincidence(const Formula& formula, bool counts_ties) const {
    return replace_atoms(formula, [&](const Atom& atom) {
      return Formula::constant(is_shared(atom.terms.front().value) ||
                               (atom.constant == 0 && (counts_ties || !atom.strict)));
    });
  }

  Formula with_margin() const {
    return replace_atoms(query_.violation, [&](Atom atom) {
      if (has_outputs(atom))
        atom.constant +=
            context_.parameters().slope_tie_margin * abs(atom.terms.back().coefficient);
      return Formula::of(std::move(atom));
    });
  }

  // The terms on outputs, scaled so that the last coefficient is 1.
  std::vector<Term> sum_in(const Atom& atom) const {
    std::vector<Term> sum;
    for (const auto& [value, coefficient] : atom.terms) {
      if (!is_input(value)) sum.push_back({value, coefficient / atom.terms.back().coefficient});
    }
    return sum;
  }

  // The theorem gives a point for one sum of outputs, and for one side of its mean. So the atoms
  // that must hold together may speak of only one sum, and all must gain as it moves one way.
  Formula along_one_sum(const Formula& formula) const {
    if (formula.kind() == Formula::Kind::atom) return formula;
    std::set<std::vector<Term>> sums;
    std::set<int> signs;
    replace_atoms(formula, [&](const Atom& atom) {
      if (has_outputs(atom)) {
        sums.insert(sum_in(atom));
        signs.insert(sgn(atom.terms.back().coefficient));
      }
      return Formula();
    });
    if (sums.size() <= 1 && signs.size() <= 1) return formula;
    const auto& children = formula.children();
    const auto speaks = [&](const Formula& child) { return has_outputs(child); };
    const bool is_any = formula.kind() == Formula::Kind::any;
    if (!is_any && sums.size() == 1 && std::ranges::count_if(children, speaks) > 1)
      return Formula::any({with_sign(formula, 1), with_sign(formula, -1)});

    const auto kept = std::ranges::find_if(children, speaks);
    std::vector<Formula> parts;
    for (const Formula& child : children) {
      if (is_any || &child == &*kept || !speaks(child)) parts.push_back(along_one_sum(child));
    }
    return is_any ? Formula::any(std::move(parts)) : Formula::all(std::move(parts));
  }

  // Where sign · the sum is not positive, the terms of the other sign can only hinder an atom.
  Formula with_sign(const Formula& formula, int sign) const {
    return replace_atoms(formula, [&](Atom atom) {
      if (has_outputs(atom) && sgn(atom.terms.back().coefficient) != sign)
        std::erase_if(atom.terms, [&](const Term& term) { return !is_input(term.value); });
      return Formula::of(std::move(atom));
    });
  }

  // The first run alone, with the tangents for outputs; null if it jumps. The tangents of ReLUs do
  // not read the last layer, which is cut off. Smooth slopes do, and have limits that a cut drops.
  std::shared_ptr<const Graph> tangents_of(const Values& outputs) const {
    Graph graph = cut_out(graph_, graph_.inputs(), outputs);
    const bool is_smooth = std::ranges::any_of(graph.nodes(), &Node::function);
    try {
      graph.outputs = add_tangents(graph, Values(graph.outputs), moves_);
    } catch (const InputError&) {
      return nullptr;
    }
    return std::make_shared<const Graph>(is_smooth ? std::move(graph)
                                                   : cut_out(graph, graph.inputs(), graph.outputs));
  }

  // Returns false if there is no slope to ask about.
  bool build(const Formula& unit) {
    Values outputs;
    list_values(unit, outputs);
    std::erase_if(outputs, [&](Value value) { return is_input(value); });
    std::ranges::sort(outputs);
    outputs.erase(std::unique(outputs.begin(), outputs.end()), outputs.end());
    if (outputs.empty()) return false;

    Query& slopes = result_.query;
    slopes = {.graph = query_.graph, .violation = {}, .must_be_defined = true};
    slopes.is_integer = query_.is_integer;
    std::map<Value, LinearSum> changes;
    for (const auto& [from, to] : moves_) {
      changes[from] = LinearSum::of(to);
      if (result_.by_steps) changes[from].add(-1, LinearSum::of(from));
      if (!result_.by_steps && !slopes.is_integer.empty())
        slopes.is_integer[from] = slopes.is_integer[to] = false;
    }
    if (result_.by_steps) {
      for (const Value value : outputs) {
        const auto mate = matching_.mates().find(value);  // A constant has none.
        changes[value] = mate == matching_.mates().end()
                             ? LinearSum()
                             : minus(LinearSum::of(mate->second), LinearSum::of(value));
      }
    } else {
      slopes.graph = tangents_of(outputs);
      if (!slopes.graph) return false;
      for (std::size_t k = 0; k < outputs.size(); ++k)
        changes[outputs[k]] = LinearSum::of(slopes.graph->outputs[k]);
    }
    const Formula goal = replace_atoms(Formula::all({unit, unit_moves()}), [&](const Atom& atom) {
      if (is_shared(atom.terms.front().value)) return Formula::of(atom);
      LinearSum sum{.constant = atom.constant};
      for (const auto& [value, coefficient] : atom.terms) sum.add(coefficient, changes.at(value));
      return Formula::at_most_zero(std::move(sum), atom.strict);
    });
    slopes.violation = Formula::all({in_box(), goal});
    return true;
  }

  // The largest move has size 1.
  Formula unit_moves() const {
    std::vector<Formula> limits;
    std::vector<Formula> faces;
    for (const auto& [from, to] : moves_) {
      for (const int side : {-1, 1}) {
        limits.push_back(Formula::of({{{from, side}}, -1}));
        faces.push_back(Formula::of({{{from, side}}, 1}));
      }
    }
    limits.push_back(Formula::any(std::move(faces)));
    return Formula::all(std::move(limits));
  }

  Formula in_box() const {
    std::vector<Formula> ends;
    for (const Value input : graph_.inputs()) {
      if (!result_.by_steps && origins_.contains(input)) continue;
      ends.push_back(Formula::of({{{input, -1}}, box_[input].lower}));
      ends.push_back(Formula::of({{{input, 1}}, -box_[input].upper}));
    }
    return Formula::all(std::move(ends));
  }

  const Query& query_;
  const Graph& graph_;
  Context& context_;
  RunMatching matching_;
  std::map<Value, Value> moves_;    // From an input of the first run to that of the second.
  std::map<Value, Value> origins_;  // The other way round.
  std::vector<Interval> box_;
  MeanValueQuery result_;
};

}  // namespace

std::optional<MeanValueQuery> reduce_to_slopes(const Query& query, Context& context) {
  const Values& inputs = query.graph->inputs();
  if (inputs.empty() || inputs.back() + 1 != inputs.size()) return std::nullopt;
  return SlopeReduction(query, context).run();
}

}  // namespace provenn
